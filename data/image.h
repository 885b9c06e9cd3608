#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace unet::data {

/// 8-bit pixels, row by row, with their bands side by side.
struct Image {
  Extent extent;
  int64_t bands = 0;
  std::vector<uint8_t> pixels;
};

/// A mask as its file has it: grey levels, never rescaled, or palette indices.
struct Mask {
  Extent extent;
  std::vector<uint16_t> values;
  bool lossy = false;  ///< It came from a JPEG.
};

}  // namespace unet::data
