#include "nn/layers/depthwise.h"

#include "nn/ops/depthwise.h"

namespace unet {

DepthwiseConv::DepthwiseConv(const Options& options)
    : window_(kernels::Window::same(options.size, options.stride)),
      weight_{.role = Parameter::kDepthwise,
              .dims = {options.channels, 1, options.size, options.size},
              .init = options.weight,
              .window = options.size},
      bias_{Parameter::kBias, {options.channels}, options.bias.value_or(Init())} {
  declare("weight", weight_);
  if (options.bias) declare("bias", bias_);
}

Tensor DepthwiseConv::forward(const Tensor& x) const {
  const Parameter& bias = folded_ && follower_ != nullptr ? follower_->bias() : bias_;
  const Tensor y = depthwise_conv2d(x, window_, weight_.operand, bias.operand);
  return follower_ == nullptr || folded_ ? y : follower_->forward(y);
}

void DepthwiseConv::fold_weights() const {
  if (follower_ == nullptr) return;
  const auto [factor, shift] = follower_->affine();
  std::vector<float> values = weight_.read();
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factor[i / (window_.size * window_.size)];
  weight_.value.write(weight_.to_stored(values));
  follower_->bias().value.write(follower_->bias().to_stored(shift));
}

}  // namespace unet
