#pragma once

#include "core/tape.h"
#include "core/tensor.h"

namespace unet {

/// x · weightᵀ + bias, over the channels of each pixel. weight: [padded(out_features), 1, 1, C], as
/// a Linear or an Embedding holds it. bias: fp32 [out_features], or undefined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t out_features);

/// For a backward function: the gradients of x · weightᵀ, given that product's.
void linear_backward(Context& context, ConstView dy, ConstView x, ConstView weight, GradView dx,
                     GradView dweight);

}  // namespace unet
