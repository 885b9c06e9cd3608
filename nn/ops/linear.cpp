#include "nn/ops/linear.h"

#include "core/op.h"
#include "kernels/bias.h"
#include "kernels/conv.h"
#include "kernels/matmul.h"

namespace unet {

using kernels::as_matrix;
using kernels::as_padded_matrix;

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t out_features) {
  const Op op("linear", {x, weight, bias});
  op.require(weight.defined(), "the weight is undefined");
  op.expect("a weight", weight, kernels::filter_shape(out_features, 1, x.channels()), x.dtype());
  op.expect("a bias", bias, Shape::vector(out_features), DType::kF32);

  Tensor y = op.output(x.shape().with_channels(out_features));
  kernels::matmul(op.stream(),
                  {.a = {as_matrix(x.view())},
                   .b = kernels::transposed(as_matrix(weight.view())),
                   .tf32 = op.context().precision() == Precision::kTf32},
                  {as_padded_matrix(y.mutable_view()), GradMode::kOverwrite});
  if (bias.defined()) kernels::bias_act(op.stream(), y.view(), {bias.view()}, y.mutable_view());

  op.on_backward(y, [x = op.save(x, op.wants(1)), weight = op.save(weight)](Backward& pass) {
    kernels::bias_act_backward(pass.stream(), {}, pass.output_grad(), pass.input_grad(2));
    const GradView dx = pass.input_grad(0);
    linear_backward(pass.context(), pass.output_grad(), x.view(), weight.view(), dx,
                    pass.input_grad(1));
  });
  return y;
}

void linear_backward(Context& context, ConstView dy, ConstView x, ConstView weight, GradView dx,
                     GradView dweight) {
  const bool tf32 = context.precision() == Precision::kTf32;
  const ConstView rows = as_padded_matrix(dy);
  kernels::matmul(context.stream(), {.a = {rows}, .b = {as_matrix(weight)}, .tf32 = tf32},
                  as_matrix(dx));
  kernels::matmul(context.stream(),
                  {.a = kernels::transposed(rows), .b = {as_matrix(x)}, .tf32 = tf32},
                  as_matrix(dweight));
}

}  // namespace unet
