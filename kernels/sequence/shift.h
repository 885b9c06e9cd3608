#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// A place in a tensor, which may lie outside it.
struct Offset {
  int64_t n = 0, y = 0, x = 0, c = 0;

  constexpr Offset operator-() const { return {-n, -y, -x, -c}; }
};

/// to[i] = from[i + offset], and zero where that is outside `from`. It cuts a part out of a tensor,
/// or puts one in. It moves whole packs if offset.c is a multiple of 8.
void shift(Stream& stream, ConstView from, const Offset& offset, GradView to);

}  // namespace unet::kernels
