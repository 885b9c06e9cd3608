#include "nn/ops/layer_norm.h"

#include "core/op.h"
#include "kernels/layer_norm.h"

namespace unet {

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Op op("layer_norm", {x, weight, bias});
  op.require(weight.defined() && bias.defined(), "one of its parameters is undefined");
  op.expect("a weight", weight, Shape::vector(x.channels()), DType::kF32);
  op.expect("a bias", bias, Shape::vector(x.channels()), DType::kF32);

  Tensor y = op.output(x.shape());
  const Tensor statistics = op.output(kernels::pixel_statistics_shape(x.shape()), DType::kF32);
  kernels::layer_norm(op.stream(), x.view(), weight.view(), bias.view(), statistics.mutable_view(),
                      y.mutable_view());

  op.trace(y);
  op.on_backward(y, [statistics, input = op.save(x), gain = op.save(weight)](Backward& pass) {
    kernels::layer_norm_backward(pass.stream(), input.view(), gain.view(), statistics.view(),
                                 pass.output_grad(),
                                 {pass.input_grad(0), pass.input_grad(1), pass.input_grad(2)});
  });
  return y;
}

}  // namespace unet
