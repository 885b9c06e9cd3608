// A 3×3 convolution of concat(x doubled by nearest neighbours, skip), which stores neither map.
// x: [N, H, W, A]; skip: [N, 2H, 2W, B], or absent; w: [padded(K), 3, 3, A + B]; y: [N, 2H, 2W, K].
#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/bias.h"

namespace unet::kernels {

inline constexpr int64_t kResizeConvUnit = 32;

struct ResizeConv {
  int64_t split;      ///< A, a multiple of kResizeConvUnit.
  bool tf32 = false;  ///< As in a Convolution.
};

/// The epilogue has no residual.
void resize_conv_forward(Stream& stream, const ResizeConv& conv, ConstView x, ConstView skip,
                         ConstView w, const Epilogue& epilogue, View y);

void resize_conv_input_grad(Stream& stream, const ResizeConv& conv, ConstView dy, ConstView w,
                            GradView dx, GradView dskip);

/// dw is fp32, whatever the activations are.
void resize_conv_weight_grad(Stream& stream, const ResizeConv& conv, ConstView x, ConstView skip,
                             ConstView dy, GradView dw);

}  // namespace unet::kernels
