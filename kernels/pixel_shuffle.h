#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// y[2r + i, 2s + j, c] = x[r, s, 4c + 2i + j]. x: [N, H, W, 4C]; y: [N, 2H, 2W, C].
void pixel_shuffle(Stream& stream, ConstView x, View y);

void pixel_shuffle_backward(Stream& stream, ConstView dy, GradView dx);

}  // namespace unet::kernels
