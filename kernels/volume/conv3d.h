#pragma once

#include "kernels/conv.h"

namespace unet::kernels {

// The passes of kernels/conv.h for a Convolution that has `slices`. One that is no deeper than a
// slice runs as a convolution of images, for which both back ends have more to offer.
//
// x: [N, D, H * W, C]; y likewise; w: [padded(K), the window's depth, its taps in a slice, C].

void conv3d_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                    ConstView bias, View y);

void conv3d_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                       GradView dx);

bool has_narrow_conv3d_weight_grad(const Stream& stream, const Convolution& conv, ConstView x,
                                   ConstView dy);

void conv3d_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                        GradView dw);

}  // namespace unet::kernels
