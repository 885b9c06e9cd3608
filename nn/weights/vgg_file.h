#pragma once

#include "nn/layers/parameter_store.h"
#include "nn/weights/safetensors.h"

namespace unet {

/// Throws InputError, from the header alone, unless the file has VGG-16 with batch norm under
/// torchvision's `features.*` keys.
void check_vgg(const SafetensorsReader& file);

/// Into the store of a Vgg16.
void load_vgg(const ParameterStore& store, const SafetensorsReader& file);

}  // namespace unet
