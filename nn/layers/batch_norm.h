#pragma once

#include <cstdint>

#include "nn/layers/module.h"
#include "nn/ops/batch_norm.h"

namespace unet {

class BatchNorm : public Module {
 public:
  struct Options {
    int64_t channels;
    // The second of each pair is its name in release 0.1.
    union {
      double beta_init = 0;
      double first_bias;
    };
    union {
      double gamma_init = 1;
      double first_gain;
    };
  };

  explicit BatchNorm(const Options& options)
      : weight_{Parameter::kVector, {options.channels}, Init::constant(options.gamma_init)},
        bias_{Parameter::kVector, {options.channels}, Init::constant(options.beta_init)},
        mean_{Parameter::kStatistic, {options.channels}, Init::constant(0)},
        variance_{Parameter::kStatistic, {options.channels}, Init::constant(1)},
        batches_{Parameter::kCounter, {}, Init::constant(0)} {
    declare("weight", weight_);
    declare("bias", bias_);
    declare("running_mean", mean_);
    declare("running_var", variance_);
    declare("num_batches_tracked", batches_);
  }

  BatchNormOperands operands() const {
    return {weight_.operand, bias_.operand, mean_.operand, variance_.operand, batches_.operand};
  }
  Tensor forward(const Tensor& x, const Finish& finish = {}) const {
    return batch_norm(x, operands(), finish);
  }

  /// In evaluation it is x · factor + shift. They are read from the device.
  struct Affine {
    std::vector<float> factor, shift;
  };
  Affine affine() const;
  const Parameter& bias() const { return bias_; }

 private:
  Parameter weight_, bias_, mean_, variance_, batches_;
};

}  // namespace unet
