#include "nn/ops/batch_norm.h"

#include "nn/ops/norm_pass.h"

namespace unet {

Tensor batch_norm(const Tensor& x, const BatchNormOperands& operands, const Finish& finish) {
  const Op op("batch_norm", {x, operands.weight, operands.bias, finish.residual,
                             operands.running_mean, operands.running_variance, operands.batches});
  const NormPass norm(op, x, operands, finish);
  Tensor y = op.output(x.shape());
  norm.forward(op.stream(), finish.residual.view(), y.mutable_view());

  op.trace(y, {{"relu", finish.relu}});
  op.on_backward(y, [norm, output = op.save(y, norm.needs_output())](Backward& pass) {
    norm.backward(pass, output.view(), pass.output_grad());
  });
  return y;
}

}  // namespace unet
