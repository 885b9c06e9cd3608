#pragma once

#include <functional>
#include "data/image/canvas.h"
#include "data/image/raster.h"

namespace unet::data {

/// Weights by distance, in pixels of whichever of the source and the result is coarser.
struct Filter {
  double reach;
  std::function<double(double)> weight;

  /// That of kernels::resize_images().
  static Filter triangle();
  static Filter bicubic();
  static Filter gaussian(double deviation);
};

/// Filters rows of levels. It holds the result, and a few rows of the source.
Raster reduce(RowReader& levels, const Canvas::Axis& rows, const Canvas::Axis& columns,
              const Filter& filter = Filter::triangle());

/// A window of them, mirrored where it reaches beyond, at any size.
Raster resample(RowReader& levels, const Rect& window, Extent size, const Filter& filter);

}  // namespace unet::data
