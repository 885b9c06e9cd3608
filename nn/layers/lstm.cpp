#include "nn/layers/lstm.h"

namespace unet {

Lstm::Lstm(const Options& options)
    : weight_ih_(Parameter::matrix(4 * options.hidden_size, options.input_size,
                                   Init::pytorch_default(options.hidden_size))),
      weight_hh_(Parameter::matrix(4 * options.hidden_size, options.hidden_size, weight_ih_.init)),
      bias_ih_{Parameter::kGain, {4 * options.hidden_size}, weight_ih_.init},
      bias_hh_(bias_ih_) {
  declare("weight_ih_l0", weight_ih_);
  declare("weight_hh_l0", weight_hh_);
  declare("bias_ih_l0", bias_ih_);
  declare("bias_hh_l0", bias_hh_);
  for (const auto& [name, parameter] : parameters()) parameter->blocks = 4;
}

LstmState Lstm::zero_state(Context& context, int64_t batch_size) const {
  const Shape shape{batch_size, 1, 1, weight_hh_.dims[1]};
  return {Tensor::zeros(context, shape, context.activation_dtype()),
          Tensor::zeros(context, shape, DType::kF32)};
}

}  // namespace unet
