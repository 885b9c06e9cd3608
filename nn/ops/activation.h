#pragma once

#include "core/tensor.h"
#include "kernels/activation.h"

namespace unet {

using kernels::Activation;

Tensor activate(Activation kind, const Tensor& x);

/// The exact one, by erf.
Tensor gelu(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor sigmoid(const Tensor& x);

}  // namespace unet
