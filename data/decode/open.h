#pragma once

#include <filesystem>

#include "data/image/raster.h"

namespace unet::data {

/// Reads the header of a PNG, JPEG, BMP, GIF or TIFF file, told apart by its content. Its rows are
/// decoded as they are asked for: upright, with CMYK as RGB, and otherwise as stored. Failures are
/// InputErrors with the file's name and the cause.
Rows open_image(const std::filesystem::path& path);

inline Raster read_image(const std::filesystem::path& path) {
  return Raster::read(*open_image(path));
}

}  // namespace unet::data
