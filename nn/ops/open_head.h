#pragma once

#include "nn/ops/conv.h"

namespace unet {

/// A forward pass that has stopped before its last layer, a 1×1 convolution, so that a loss can
/// take that and the ReLU before it in one kernel.
struct OpenHead {
  Tensor features;      ///< From a convolution with Finish::defers_gradient.
  Tensor feature_bias;  ///< That convolution's.
  ConvOperands head;
};

}  // namespace unet
