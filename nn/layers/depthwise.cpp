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

Tensor DepthwiseConv::forward(const Tensor& x, bool with_silu) const {
  const BatchNorm* const norm = separate_norm();
  if (norm == nullptr) {
    const Parameter& bias = folded_bias() != nullptr ? *folded_bias() : bias_;
    return depthwise_conv2d(x, window_, weight_.operand, bias.operand, with_silu);
  }
  const Tensor y = depthwise_conv2d(x, window_, weight_.operand);
  return with_silu ? batch_norm_activated(y, norm->operands(), Activation::kSilu)
                   : norm->forward(y);
}

void DepthwiseConv::fold_weights() const {
  const std::vector<float> factor = fold_norm();
  if (factor.empty()) return;
  std::vector<float> values = weight_.read();
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factor[i / (window_.size * window_.size)];
  weight_.value.write(weight_.to_stored(values));
}

}  // namespace unet
