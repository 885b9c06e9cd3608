#pragma once

#include "nn/layers/module.h"
#include "nn/ops/sequence/lstm.h"

namespace unet {

/// PyTorch's LSTM with one layer and batch_first, under its names. All its parameters decay.
class Lstm : public Module {
 public:
  struct Options {
    int64_t input_size;
    int64_t hidden_size;
  };

  explicit Lstm(const Options& options);

  /// x: [N, 1, T, input_size].
  LstmResult forward(const Tensor& x, const LstmState& state = {}) const {
    return lstm(x, weights(), state);
  }

  /// For a caller of lstm() that changes some, such as by weight_dropout().
  LstmWeights weights() const {
    return {weight_ih_.operand, weight_hh_.operand, bias_ih_.operand, bias_hh_.operand};
  }

  /// For so many samples.
  LstmState zero_state(Context& context, int64_t batch_size) const;

 private:
  Parameter weight_ih_, weight_hh_, bias_ih_, bias_hh_;
};

}  // namespace unet
