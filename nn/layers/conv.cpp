#include "nn/layers/conv.h"

#include "nn/ops/filter_norm.h"

namespace unet {

Conv::Conv(const Options& options)
    : window_(Window::same(options.size, options.stride)),
      norm_(options.norm),
      weight_{Parameter::kFilter, {options.out_channels, options.in_channels}, options.weight},
      bias_{Parameter::kVector, {options.out_channels}, options.bias.value_or(Init())},
      gain_{Parameter::kGain, {options.out_channels, 1, 1, 1}, {Init::kRowNorms, 1}},
      u_{Parameter::kStatistic, {options.out_channels}, {Init::kUnitVector, 1}},
      v_{Parameter::kStatistic,
         {options.in_channels * options.size * options.size},
         {Init::kUnitVector, 1}} {
  weight_.dims.resize(2 + options.axes, options.size);
  weight_.window = v_.window = options.size;
  if (norm_ == Norm::kWeight) {
    // A direction cannot be zero, so it is the gain that starts there.
    if (options.weight.scale == 0) {
      gain_.init = options.weight;
      weight_.init = Init::kaiming(v_.elements());
    }
    declare("weight_v", weight_);
    declare("weight_g", gain_);
  } else if (norm_ == Norm::kSpectral) {
    if (options.weight.scale == 0) weight_.init = Init::kaiming(v_.elements());
    declare("weight_orig", weight_);
    declare("weight_u", u_);
    declare("weight_v", v_);
  } else {
    declare("weight", weight_);
  }
  if (options.bias) declare("bias", bias_);
}

Tensor Conv::filter() const {
  const StoredFilter stored{weight_.operand, weight_.value};
  if (norm_ == Norm::kWeight) return weight_norm(stored, gain_.operand);
  return norm_ == Norm::kSpectral ? spectral_norm(stored, u_.value, v_.value) : weight_.operand;
}

}  // namespace unet
