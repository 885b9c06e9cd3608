#include "nn/ops/layer_scale.h"

#include "core/op.h"
#include "kernels/layer_scale.h"
#include "nn/ops/epilogue.h"

namespace unet {

Tensor layer_scale(const Tensor& x, const Tensor& gamma, const Tensor& residual) {
  enum Input : uint8_t { kX, kGamma, kResidual };
  const Op op("layer_scale", {x, gamma, residual});
  op.require(gamma.defined() && residual.defined(), "one of its inputs is undefined");
  op.expect("a scale", gamma, Shape::vector(x.channels()), DType::kF32);
  op.expect("a residual", residual, x.shape(), x.dtype());

  Tensor y = op.output(x.shape());
  kernels::layer_scale(op.stream(), x.view(), gamma.view(), residual.view(), y.mutable_view());

  op.trace(y);
  op.on_backward(y, [input = op.save(x), scale = op.save(gamma)](Backward& pass) {
    const GradView dx = pass.input_grad(kX);
    kernels::layer_scale_backward(pass.stream(), input.view(), scale.view(), pass.output_grad(), dx,
                                  pass.input_grad(kGamma));
    pass_gradient(pass, kResidual);
  });
  return y;
}

}  // namespace unet
