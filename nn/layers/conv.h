#pragma once

#include <cstdint>
#include <optional>

#include "nn/layers/module.h"
#include "nn/ops/conv.h"

namespace unet {

/// A convolution padded to keep the size, or to divide it by the stride, rounding up.
class Conv : public Module {
 public:
  struct Options {
    int64_t in_channels;
    int64_t out_channels;
    int64_t size = 3;
    int64_t stride = 1;
    Init weight = Init::kaiming(in_channels * size * size);
    std::optional<Init> bias = Init::constant(0);
  };

  explicit Conv(const Options& options)
      : window_(Window::same(options.size, options.stride)),
        weight_{Parameter::kFilter,
                {options.out_channels, options.in_channels, options.size, options.size},
                options.weight},
        bias_{Parameter::kVector, {options.out_channels}, options.bias.value_or(Init())} {
    declare("weight", weight_);
    if (options.bias) declare("bias", bias_);
  }

  Tensor forward(const Tensor& x, const Finish& finish = {}) const {
    return conv2d(x, {weight_.dims[0], window_, weight_.operand, bias_.operand}, finish);
  }

 private:
  Window window_;
  Parameter weight_, bias_;
};

}  // namespace unet
