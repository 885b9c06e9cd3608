#pragma once

#include "data/canvas.h"
#include "data/raster.h"

namespace unet::data {

/// Filters rows of levels with the triangle of kernels::resize_images(). It holds the result, and a
/// few rows of the source.
Raster reduce(RowReader& levels, const Canvas::Axis& rows, const Canvas::Axis& columns);

}  // namespace unet::data
