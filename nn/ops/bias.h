#pragma once

#include "core/tensor.h"

namespace unet {

// The plain ops. Convolution and batch norm can do each of them on the way, with no pass of its
// own.

/// bias: fp32 [C].
Tensor add_bias(const Tensor& x, const Tensor& bias, bool then_relu = false);
Tensor add(const Tensor& a, const Tensor& b);
Tensor relu(const Tensor& x);

}  // namespace unet
