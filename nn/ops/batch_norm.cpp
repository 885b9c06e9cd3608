#include "nn/ops/batch_norm.h"

#include "nn/ops/norm_pass.h"

namespace unet {

namespace {

Tensor normalize(const Tensor& x, const BatchNormOperands& operands, const Finish& finish,
                 bool silu) {
  const Op op("batch_norm", {x, operands.weight, operands.bias, finish.residual,
                             operands.running_mean, operands.running_variance, operands.batches});
  const NormPass norm(op, x, operands, finish, silu);
  Tensor y = op.output(x.shape());
  norm.forward(op.stream(), finish.residual.view(), y.mutable_view());

  op.trace(y, {{"relu", finish.relu}});
  op.on_backward(y, [norm, output = op.save(y, norm.needs_output())](Backward& pass) {
    norm.backward(pass, output.view(), pass.output_grad());
  });
  return y;
}

}  // namespace

Tensor batch_norm(const Tensor& x, const BatchNormOperands& operands, const Finish& finish) {
  return normalize(x, operands, finish, false);
}

Tensor batch_norm_activated(const Tensor& x, const BatchNormOperands& operands,
                            Activation activation) {
  if (activation == Activation::kSilu && x.context().trace() == nullptr)
    return normalize(x, operands, {}, true);
  return activate(activation, batch_norm(x, operands));
}

}  // namespace unet
