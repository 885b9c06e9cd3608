#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "data/image/raster.h"

namespace unet::data {

// Labels to look at, in the colours of class_palette().

/// Mixes each class's colour into 8-bit RGB. Class 0, most often the background, is left clear.
void tint(std::span<const uint8_t> labels, std::span<std::byte> rgb);

/// A grey or RGB picture in RGB, tinted by a label for each of its pixels.
Raster overlay_of(Raster picture, std::span<const uint8_t> labels);

}  // namespace unet::data
