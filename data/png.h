#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

#include "data/image.h"

namespace unet::data {

/// Writes one band as grey, or three as RGB, atomically.
void write_png(const std::filesystem::path& path, const Image& image);

/// Writes one band of class indices as a palette PNG.
void write_label_png(const std::filesystem::path& path, const Image& labels);

/// The colours of PASCAL VOC: class 0 is black, and neighbouring classes are easy to tell apart.
std::array<uint8_t, 3> class_colour(int index);

}  // namespace unet::data
