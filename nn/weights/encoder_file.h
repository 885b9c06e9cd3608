#pragma once

#include <filesystem>
#include "nn/weights/safetensors.h"

namespace unet {

/// Writes a model's encoder under torchvision's or timm's names, as pretrained weights have them.
void save_encoder(const std::filesystem::path& path, const SafetensorsReader& model);

}  // namespace unet
