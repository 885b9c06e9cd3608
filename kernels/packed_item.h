#pragma once

#include <array>
#include <cstdint>

#include "core/shape.h"

namespace unet::kernels {

/// One image's random augmentation.
struct Augmentation {
  /// Row by row, the matrix that takes a pixel's (x, y, 1) to a multiple of its source's.
  std::array<float, 9> map{1, 0, 0, 0, 1, 0, 0, 0, 1};
  float brightness = 0;  ///< Added to a level's logit,
  float contrast = 1;    ///< which is then multiplied by this.
};

/// Where one item of a batch lies in a buffer of bytes, and what is to be made of it. Items differ
/// in size, and a table of these travels at the start of that buffer, so a batch is one copy and
/// its launches never change.
struct PackedItem {
  int64_t image = 0;  ///< The offset of H × W × bands levels; even.
  int64_t mask = 0;   ///< The offset of H × W labels; 0 if there are none, and all are class 0.
  Extent extent;
  bool wide = false;  ///< Levels go up to 65535 in two bytes, and not up to 255 in one.
  Rect window;        ///< What is scaled to the batch's size. Beyond the item, that is mirrored.
  Rect scored;        ///< In the result. The labels outside it are ignored.
  Augmentation augmentation;
};

/// Where a kernel's result lies in the batch that the table describes. By default it is all of it.
struct BatchPart {
  int64_t first_item = 0;
  int64_t top = 0;
  int64_t height = 0;  ///< Of the whole images. 0: the result's own.

  constexpr Extent whole(const Shape& result) const {
    return {height > 0 ? height : result.h, result.w};
  }
};

}  // namespace unet::kernels
