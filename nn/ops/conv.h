#pragma once

#include <cstdint>

#include "core/tensor.h"
#include "kernels/window.h"
#include "nn/ops/activation.h"
#include "nn/ops/epilogue.h"

namespace unet {

using kernels::Padding;
using kernels::Window;

struct ConvOperands {
  int64_t out_channels = 0;
  Window window;
  Tensor filter;  ///< [padded(out_channels), size, size, C], in the activations' type.
  Tensor bias;    ///< fp32 [out_channels], or undefined.
};

/// relu(x ⋆ filter + bias + residual), as far as asked.
Tensor conv2d(const Tensor& x, const ConvOperands& operands, const Finish& finish = {});

/// activate(conv2d(x)). In inference on the CPU, that is one pass.
Tensor conv2d_activated(const Tensor& x, const ConvOperands& operands, Activation activation);

}  // namespace unet
