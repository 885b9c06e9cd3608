#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// What may follow a linear map: y = relu(x + bias + residual), each part optional.
struct Epilogue {
  ConstView bias;      ///< fp32 [C].
  ConstView residual;  ///< Like y.
  bool relu = false;

  constexpr bool empty() const { return !bias && !residual && !relu; }
};

/// y may be x.
void bias_act(Stream& stream, ConstView x, const Epilogue& epilogue, View y);

/// Turns dy, in place, into the gradient of x and of the residual, and sums that into fp32 dbias in
/// the same pass. `relu_output` is y, or absent if there was no ReLU.
void bias_act_backward(Stream& stream, ConstView relu_output, View dy, GradView dbias);

}  // namespace unet::kernels
