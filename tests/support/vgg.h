#pragma once

#include <filesystem>

namespace unet::test {

/// VGG-16 with batch norm, under torchvision's keys, with weights that are random but keep the
/// signal.
void write_vgg(const std::filesystem::path& path);

}  // namespace unet::test
