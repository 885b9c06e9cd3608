#pragma once

#include "nn/layers/module.h"
#include "nn/ops/layer_norm.h"

namespace unet {

/// Over each pixel's channels.
class LayerNorm : public Module {
 public:
  struct Options {
    int64_t channels;
  };

  explicit LayerNorm(const Options& options)
      : weight_{Parameter::kVector, {options.channels}, Init::constant(1)},
        bias_{Parameter::kVector, {options.channels}, Init::constant(0)} {
    declare("weight", weight_);
    declare("bias", bias_);
  }

  Tensor forward(const Tensor& x) const { return layer_norm(x, weight_.operand, bias_.operand); }

 private:
  Parameter weight_, bias_;
};

}  // namespace unet
