#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "data/encode/row_writer.h"
#include "data/image/raster.h"

namespace unet::data {

// For images of 8 or 16 bits: grey, RGB, or indices into a palette.

std::unique_ptr<RowWriter> png_writer(const std::filesystem::path& path, const RasterInfo& info);
void write_png(const std::filesystem::path& path, const Raster& image);
std::string encode_png(const Raster& image);

/// The colours of PASCAL VOC: class 0 is black, and neighbouring classes are easy to tell apart.
std::vector<Colour> class_palette();

}  // namespace unet::data
