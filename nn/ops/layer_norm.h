#pragma once

#include "core/tensor.h"

namespace unet {

/// Over each pixel's channels. weight, bias: fp32 [C].
Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias);

}  // namespace unet
