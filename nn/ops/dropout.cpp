#include "nn/ops/dropout.h"

#include "core/op.h"

namespace unet {

Tensor dropout(const Tensor& x, const Tensor& seeds, const kernels::Dropout& how) {
  if (x.defined() && x.context().mode() == Mode::kEvaluate) return x;
  const Op op("dropout", {x, seeds});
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
