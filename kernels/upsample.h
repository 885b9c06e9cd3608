// The decoder's upsampling in one pass each way: a convolution's bias and ReLU, pixel shuffle, and
// perhaps a blur. x: [N, H, W, 4C], with C a multiple of 8; y: [N, 2H, 2W, C], which may be some
// channels() of a wider tensor, as may dy; bias: fp32 [4C], or absent.
#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// U8, with a bit for each element of x.
constexpr Shape upsample_bits_shape(Shape x) { return x.with_channels(x.c / 8); }

/// Without a blur, it notes in `bits`, if those are there, where the ReLU let a value through.
void upsample(Stream& stream, ConstView x, ConstView bias, bool blur, View y, View bits = {});

/// What tells where the ReLU let a value through: y or the bits, or after a blur x and the bias.
struct UpsampleMask {
  ConstView y;
  ConstView x;
  ConstView bias;
  ConstView bits;
};

void upsample_backward(Stream& stream, const UpsampleMask& mask, bool blur, ConstView dy,
                       GradView dx, GradView dbias);

}  // namespace unet::kernels
