#pragma once

#include "core/tensor.h"

namespace unet {

/// x · gamma + residual. gamma: fp32 [C].
Tensor layer_scale(const Tensor& x, const Tensor& gamma, const Tensor& residual);

}  // namespace unet
