#include "nn/models/nnunet/layers.h"

#include <cmath>

#include "nn/ops/volume/conv_transpose3d.h"

namespace unet::nnunet {
namespace {

/// Kaiming's normal values for a leaky ReLU. PyTorch takes the columns for the fan-in, even where
/// they are a transposed convolution's outputs.
Parameter filter_of(int64_t rows, int64_t columns, const Index3& size, bool is_2d) {
  Init init = Init::kaiming(columns * voxels_in(size));
  init.scale /= std::hypot(1.0, kLeakyReluSlope);
  std::vector<int64_t> dims{rows, columns, size[0], size[1], size[2]};
  if (is_2d) dims.erase(dims.begin() + 2);
  return {.role = Parameter::kFilter,
          .dims = dims,
          .init = init,
          .volume_window = volume_shape(1, size, 1).extent()};
}

Parameter decaying_vector(int64_t length, double value) {
  return {Parameter::kGain, {length}, Init::constant(value)};
}

}  // namespace

Conv3d::Conv3d(const Options& options)
    : window_(options.window),
      weight_(filter_of(options.out_channels, options.in_channels, window_.size, options.is_2d)),
      bias_(decaying_vector(options.out_channels, 0)) {
  declare("weight", weight_);
  if (options.bias) declare("bias", bias_);
}

Tensor Conv3d::forward(const Tensor& x) const {
  return conv3d(x, {weight_.dims[0], window_, weight_.operand, bias_.operand});
}

Tensor Conv3d::forward_without_bias(const Tensor& x) const {
  return conv3d(x, {weight_.dims[0], window_, weight_.operand});
}

ConvTranspose3d::ConvTranspose3d(const Options& options)
    : window_(options.window),
      weight_(filter_of(options.in_channels, options.out_channels, window_.stride, options.is_2d)),
      bias_(decaying_vector(options.out_channels, 0)) {
  declare("weight", weight_);
  declare("bias", bias_);
}

Tensor ConvTranspose3d::forward(const Tensor& x, const Tensor& skip) const {
  return conv_transpose3d_concat(x, {window_.slice, window_.stride, weight_.operand, bias_.operand},
                                 skip);
}

ConvNorm::ConvNorm(const Options& options)
    : leaky_relu_(options.leaky_relu),
      conv_(*this, "conv", options.conv),
      gamma_(decaying_vector(options.conv.out_channels, options.gamma_init)),
      beta_(decaying_vector(options.conv.out_channels, 0)) {
  declare("norm.weight", gamma_);
  declare("norm.bias", beta_);
}

Tensor ConvNorm::forward(Tensor x, const Tensor& residual) const {
  // The norm would take the bias away again. Its gradient is zero, and only weight decay moves it.
  x = conv_.forward_without_bias(x);
  return instance_norm(x, gamma_.operand, beta_.operand,
                       {.residual = residual, .leaky_relu = leaky_relu_, .in_place = true});
}

}  // namespace unet::nnunet
