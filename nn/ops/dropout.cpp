#include "nn/ops/dropout.h"

#include "core/op.h"
#include "kernels/matmul.h"

namespace unet {
namespace {

bool drops_nothing(const Tensor& x, const kernels::Dropout& how) {
  return x.defined() && (x.context().mode() == Mode::kEvaluate || how.chance == 0);
}

void check_chance(const Op& op, float chance) {
  op.require(chance >= 0 && chance < 1, "expected a chance from 0 to below 1, got {}", chance);
}

Tensor drop_from_weight(const Tensor& weight, const Tensor& seed, const kernels::Dropout& how) {
  using kernels::as_matrix;
  if (drops_nothing(weight, how)) return weight;
  const Op op("weight_dropout", {weight, seed});
  check_chance(op, how.chance);
  op.require(seed.defined(), "training needs a seed");
  op.expect("a seed", seed, Shape::vector(1), DType::kI64);

  Tensor dropped = op.output(weight.shape());
  kernels::dropout(op.stream(), how, seed.view(), as_matrix(weight.view()),
                   {as_matrix(dropped.mutable_view()), GradMode::kOverwrite});

  op.on_backward(dropped, [how, seed](Backward& pass) {
    kernels::dropout(pass.stream(), how, seed.view(), as_matrix(pass.output_grad()),
                     as_matrix(pass.input_grad(0)));
  });
  // A weight's gradient is fp32 in every precision.
  if (op.records()) dropped.gradient()->dtype = weight.gradient()->dtype;
  return dropped;
}

}  // namespace

Tensor weight_dropout(const Tensor& weight, const Tensor& seed, float p, uint64_t layer) {
  return drop_from_weight(weight, seed, {p, layer, kernels::Dropout::Unit::kWeight});
}

Tensor row_dropout(const Tensor& weight, const Tensor& seed, float p, uint64_t layer) {
  return drop_from_weight(weight, seed, {p, layer, kernels::Dropout::Unit::kPixel});
}

Tensor dropout(const Tensor& x, const Tensor& seeds, const kernels::Dropout& how) {
  if (drops_nothing(x, how)) return x;
  const Op op("dropout", {x, seeds});
  check_chance(op, how.chance);
  op.require(seeds.defined(), "training needs a seed for each image");
  op.expect("seeds", seeds, Shape::vector(x.shape().n), DType::kI64);

  Tensor y = op.output(x.shape());
  kernels::dropout(op.stream(), how, seeds.view(), x.view(),
                   {y.mutable_view(), GradMode::kOverwrite});

  op.on_backward(y, [how, seeds](Backward& pass) {
    kernels::dropout(pass.stream(), how, seeds.view(), pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
