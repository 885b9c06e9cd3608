#pragma once

#include "data/image/raster.h"
#include "nn/train/validation_report.h"

namespace unet::tools {

/// An example's pictures, from left to right, in RGB.
data::Raster side_by_side(const Example& example);

}  // namespace unet::tools
