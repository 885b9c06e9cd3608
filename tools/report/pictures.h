#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include "data/image/raster.h"
#include "nn/train/validation_report.h"

namespace unet::tools {

// Labels to look at, in the colours of data::class_palette().

/// Mixes each class's colour into 8-bit RGB. Class 0, most often the background, is left clear.
void tint(std::span<const uint8_t> labels, std::span<std::byte> rgb);

/// An example's pictures, from left to right, in RGB.
data::Raster side_by_side(const Example& example);

}  // namespace unet::tools
