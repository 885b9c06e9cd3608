#include "nn/layers/conv.h"

#include "kernels/filter_norm.h"
#include "nn/ops/filter_norm.h"
#include "nn/ops/resize_conv.h"

namespace unet {

Conv::Conv(const Options& options)
    : window_{options.size, options.stride, Padding::all(options.padding)},
      norm_(options.norm),
      weight_{Parameter::kFilter, {options.out_channels, options.in_channels}, options.weight},
      bias_{Parameter::kBias, {options.out_channels}, options.bias.value_or(Init())},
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

Tensor Conv::forward(const Tensor& x, const Finish& finish) const {
  return apply(x, bias().operand, finish);
}

Tensor Conv::apply(const Tensor& x, const Tensor& bias, const Finish& finish) const {
  const BatchNorm* const norm = separate_norm();
  return norm != nullptr ? norm->forward(conv2d(x, operands(bias)), finish)
                         : conv2d(x, operands(bias), finish);
}

Tensor Conv::forward_activated(const Tensor& x, Activation activation) const {
  const BatchNorm* const norm = separate_norm();
  return norm != nullptr
             ? batch_norm_activated(conv2d(x, operands({})), norm->operands(), activation)
             : conv2d_activated(x, operands(bias().operand), activation);
}

Tensor Conv::forward_resized(const Tensor& x, const Tensor& skip, bool relu) const {
  const BatchNorm* const norm = separate_norm();
  const Tensor y = resize_conv2d(x, skip, operands(bias().operand), relu && norm == nullptr);
  return norm != nullptr ? norm->forward(y, {.relu = relu}) : y;
}

void Conv::fold_weights() const {
  Context& context = weight_.value.context();
  const View stored = weight_.value.mutable_view();
  if (norm_ == Norm::kWeight)
    kernels::weight_norm(context.stream(), stored, gain_.value.view(), stored);
  if (norm_ == Norm::kSpectral) {
    const Tensor sigma = Tensor::empty(context, Shape::vector(1), DType::kF32);
    kernels::spectral_norm(context.stream(), stored,
                           {u_.value.mutable_view(), v_.value.mutable_view()}, sigma.mutable_view(),
                           stored);
  }
  const std::vector<float> factor = fold_norm();
  if (factor.empty()) return;

  std::vector<float> values = weight_.value.read<float>();
  const size_t row = values.size() / stored.shape.n;
  for (size_t k = 0; k < factor.size(); ++k) {
    for (float& value : std::span(values).subspan(k * row, row)) value *= factor[k];
  }
  weight_.value.write(values);
}

Tensor Conv::filter() const {
  if (folded()) return weight_.operand;
  const StoredFilter stored{weight_.operand, weight_.value};
  if (norm_ == Norm::kWeight) return weight_norm(stored, gain_.operand);
  return norm_ == Norm::kSpectral ? spectral_norm(stored, u_.value, v_.value) : weight_.operand;
}

}  // namespace unet
