#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/window.h"

namespace unet::kernels {

// A convolution in which each channel has a filter of its own. x: [N, H, W, C]; y: [N, P, Q, C].
// The filter is fp32 in every precision, and has the padded channels of one tap after another.

constexpr Shape depthwise_filter_shape(int64_t size, int64_t channels) {
  return Shape::vector(size * size * padded(channels));
}

/// Each window has kernels of its own: 3, 5 and 7 wide, and 3 and 5 with a stride of 2.
constexpr bool has_depthwise(const Window& window) {
  return ((window.size == 3 || window.size == 5) && window.stride <= 2) ||
         (window.size == 7 && window.stride == 1);
}

/// bias: fp32 [C], or absent. A SiLU follows if asked.
void depthwise(Stream& stream, const Window& window, ConstView x, ConstView w, ConstView bias,
               bool silu, View y);

void depthwise_input_grad(Stream& stream, const Window& window, ConstView dy, ConstView w,
                          GradView dx);

void depthwise_weight_grad(Stream& stream, const Window& window, ConstView x, ConstView dy,
                           GradView dw);

}  // namespace unet::kernels
