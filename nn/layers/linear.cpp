#include "nn/layers/linear.h"

#include "nn/ops/linear.h"

namespace unet {

Linear::Linear(const Options& options)
    : weight_(Parameter::matrix(options.out_features, options.in_features,
                                Init::pytorch_default(options.in_features))),
      bias_{Parameter::kBias, {options.out_features}, weight_.init} {
  declare("weight", weight_);
  if (options.bias) declare("bias", bias_);
}

Tensor Linear::forward(const Tensor& x) const {
  return linear(x, weight_.operand, bias_.operand, weight_.dims[0]);
}

}  // namespace unet
