#pragma once

#include <filesystem>
#include <string>

#include "data/decode/stack.h"
#include "data/image/raster.h"

namespace unet::data {

/// Reads the header of an image in any format of docs/data.md, told apart by its content. Its rows
/// are decoded as they are asked for: upright, with CMYK as RGB, and otherwise as stored. Failures
/// are InputErrors with the file's name and the cause.
///
/// `pages` of a TIFF become its bands. Without them, a stack of several slices is refused.
Rows open_image(const std::filesystem::path& path, const Pages& pages = {});

/// A PNG that lies inside the file at `path`.
Rows open_embedded_png(const std::filesystem::path& path, std::string bytes);

/// Whether a file starts as an image does, in a format that is read or not.
bool has_image_content(const std::filesystem::path& path);

inline Raster read_image(const std::filesystem::path& path) {
  return Raster::read(*open_image(path));
}

}  // namespace unet::data
