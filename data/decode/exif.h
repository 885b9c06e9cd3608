#pragma once

#include <string_view>

#include "data/image/raster.h"

namespace unet::data {

/// The orientation, from 1 to 8, in a block of EXIF data with or without its `Exif` prefix. It is
/// 1, upright, if the block has none or makes no sense, as viewers take it.
int exif_orientation(std::string_view block);

/// The rows of an image that is stored in this orientation. Unless that is 1, all are decoded at
/// once.
Rows upright(Rows stored, int orientation);

}  // namespace unet::data
