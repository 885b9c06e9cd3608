#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// y = x · gamma + residual. gamma: fp32 [C].
void layer_scale(Stream& stream, ConstView x, ConstView gamma, ConstView residual, View y);

void layer_scale_backward(Stream& stream, ConstView x, ConstView gamma, ConstView dy, GradView dx,
                          GradView dgamma);

}  // namespace unet::kernels
