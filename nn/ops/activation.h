#pragma once

#include "core/tensor.h"

namespace unet {

/// The exact one, by erf.
Tensor gelu(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor sigmoid(const Tensor& x);

}  // namespace unet
