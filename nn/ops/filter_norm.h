#pragma once

#include "core/tensor.h"

namespace unet {

// Each makes a convolution's filter, in the activations' type, of a stored one.

struct StoredFilter {
  Tensor operand;  ///< It tracks the gradient.
  Tensor exact;    ///< The same in fp32.
};

/// gain · stored / ‖stored‖ for each output channel. gain: fp32 [K].
Tensor weight_norm(const StoredFilter& stored, const Tensor& gain);

/// stored / (uᵀ · stored · v). In Mode::kTrain, u and v first take a step of the power iteration.
/// u: fp32 [K]; v: fp32, as one output's stored filter. They count as constants.
Tensor spectral_norm(const StoredFilter& stored, const Tensor& u, const Tensor& v);

}  // namespace unet
