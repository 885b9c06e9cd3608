#pragma once

#include <optional>

#include "core/stream.h"
#include "core/view.h"
#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/volume/slice_window.h"
#include "kernels/window.h"

namespace unet::kernels {

// x: [N, H, W, C]; y: [N, P, Q, K]; the filter w: [padded(K), R, R, C], with zeros in the rows past
// K. All three have one type. It is a cross-correlation, as in PyTorch.

struct Convolution {
  Window window;
  bool tf32 = false;                     ///< Lets a GPU round fp32 operands to 10 bits of mantissa.
  std::optional<Activation> activation;  ///< Follows the forward pass's epilogue.
  /// Its ReLU is left to a kernel of ours, since cuDNN's may turn NaN into zero.
  bool keeps_nan = false;
  /// For volumes, where `window` slides along the depth alone. See kernels/volume/conv3d.h.
  std::optional<SliceWindow> slices;
};

constexpr Shape filter_shape(int64_t out_channels, int64_t size, int64_t in_channels) {
  return {padded(out_channels), size, size, in_channels};
}

/// Takes the memory that convolutions keep for the device's lifetime. The first one would, but in
/// the middle of a step, where it would split the arena.
void reserve_conv_workspace(Stream& stream);

void conv_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y);

/// The forward pass with no epilogue, which may add to y: the gradient of a transposed convolution.
void conv_forward_into(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                       GradView y);

void conv_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx);

/// Whether the weight gradient is a single 16-bit product, which can be written as it is.
bool has_narrow_weight_grad(const Stream& stream, const Convolution& conv, ConstView x,
                            ConstView dy);

/// dw is fp32, whatever the activations are; or, where the above holds, to be overwritten in
/// theirs.
void conv_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw);

}  // namespace unet::kernels
