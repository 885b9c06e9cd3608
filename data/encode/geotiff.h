#pragma once

#include <filesystem>
#include <memory>

#include "data/encode/row_writer.h"
#include "data/image/raster.h"

namespace unet::data {

/// Takes what png_writer() does, in any number of bands, and keeps `info`'s georeference.
std::unique_ptr<RowWriter> geotiff_writer(const std::filesystem::path& path,
                                          const RasterInfo& info);

}  // namespace unet::data
