#include "nn/ops/epilogue.h"

#include "kernels/cast.h"

namespace unet {

kernels::Epilogue checked_epilogue(const Op& op, const Tensor& y, const Tensor& bias,
                                   const Finish& finish) {
  op.expect("a bias", bias, Shape::vector(y.channels()), DType::kF32);
  op.expect("a residual", finish.residual, y.shape(), y.dtype());
  return {bias.view(), finish.residual.view(), finish.relu};
}

void pass_gradient(Backward& pass, size_t input) {
  if (!pass.wants(input) || pass.try_donate(input)) return;
  kernels::accumulate(pass.stream(), pass.output_grad(), pass.input_grad(input));
}

}  // namespace unet
