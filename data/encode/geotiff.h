#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "data/encode/row_writer.h"
#include "data/image/raster.h"

namespace unet::data {

/// Takes what png_writer() does, in any number of bands, and keeps `info`'s georeference and
/// no-data value. The rows of several pages come one page after another. `software` fills the tag
/// of that name.
std::unique_ptr<RowWriter> geotiff_writer(const std::filesystem::path& path, const RasterInfo& info,
                                          int64_t pages = 1, std::string_view software = {});

/// Joins image files of one form as the pages of a TIFF.
void write_tiff_stack(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> slices);

}  // namespace unet::data
