#pragma once

#include "core/tensor.h"
#include "kernels/window.h"

namespace unet {

/// A convolution with as many groups as channels. The filter is fp32, of
/// kernels::depthwise_filter_shape(); the bias is fp32 [C], or undefined.
Tensor depthwise_conv2d(const Tensor& x, const kernels::Window& window, const Tensor& filter,
                        const Tensor& bias = {}, bool with_silu = false);

}  // namespace unet
