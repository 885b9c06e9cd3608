#pragma once

#include <filesystem>
#include "nn/weights/safetensors.h"

namespace unet {

/// Writes a model's encoder under torchvision's or timm's names, which `--pretrained` takes.
void save_encoder(const std::filesystem::path& path, const SafetensorsReader& model);

}  // namespace unet
