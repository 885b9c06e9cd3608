#pragma once

#include "core/op.h"
#include "kernels/bias.h"

namespace unet {

/// What a fused op does to its result before storing it: y = relu(result + residual).
struct Finish {
  Tensor residual;
  bool relu = false;
  /// For conv2d() alone: the result's one reader takes the gradients of the ReLU and of the bias.
  bool defers_gradient = false;
};

/// Checks the operands of an epilogue against the output's shape, and gives the kernels' form.
kernels::Epilogue checked_epilogue(const Op& op, const Tensor& y, const Tensor& bias,
                                   const Finish& finish);

/// Adds the output's gradient, as it now is, to an input's: without a copy if that has none yet.
/// It must be the backward function's last use of the output's gradient.
void pass_gradient(Backward& pass, size_t input);

}  // namespace unet
