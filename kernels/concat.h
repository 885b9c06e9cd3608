#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Joins two images along their channels. a: [N, H, W, A]; b: [N, H, W, B]; y: [N, H, W, A + B].
/// It moves whole packs if A is a multiple of 8, and single channels otherwise.
void concat(Stream& stream, ConstView a, ConstView b, View y);

/// The gradient of the input whose channels start at `first_channel` of y.
void concat_backward(Stream& stream, ConstView dy, int64_t first_channel, GradView dx);

}  // namespace unet::kernels
