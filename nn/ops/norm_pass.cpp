#include "nn/ops/norm_pass.h"

#include "kernels/batch_norm.h"

namespace unet {
namespace {

Tensor statistics_for(const Op& op, const Tensor& x, const BatchNormOperands& operands, bool sync) {
  const kernels::RunningStatistics running{operands.running_mean.mutable_view(),
                                           operands.running_variance.mutable_view(),
                                           operands.batches.mutable_view()};
  Tensor statistics = op.output(kernels::statistics_shape(x.channels()), DType::kF32);
  const Mode mode = op.context().mode();
  if (mode == Mode::kEvaluate) {
    kernels::batch_norm_statistics(op.stream(), running, statistics.mutable_view());
    return statistics;
  }
  const auto updated = mode == Mode::kRepeat ? kernels::RunningStatistics{} : running;
  if (!sync && x.shape().pixels() > 0) {
    kernels::batch_norm_own_statistics(op.stream(), x.view(), updated, statistics.mutable_view());
    return statistics;
  }
  const Tensor moments = op.output(kernels::moments_shape(x.channels()), DType::kF64);
  kernels::batch_norm_moments(op.stream(), x.view(), moments.mutable_view());
  if (sync) op.context().communicator().all_reduce(op.stream(), moments.mutable_view());
  kernels::batch_norm_statistics(op.stream(), moments.view(), updated, statistics.mutable_view());
  return statistics;
}

}  // namespace

NormPass::NormPass(const Op& op, const Tensor& x, const BatchNormOperands& operands,
                   const Finish& finish, bool silu)
    : sync_((op.context().sync_batch_norm() || x.partition()) &&
            op.context().communicator().size() > 1 && op.context().mode() != Mode::kEvaluate),
      relu_(finish.relu),
      silu_(silu),
      has_residual_(finish.residual.defined()),
      x_(x.detached()),
      weight_(operands.weight.detached()),
      bias_(operands.bias.detached()) {
  for (const Tensor* vector :
       {&operands.weight, &operands.bias, &operands.running_mean, &operands.running_variance}) {
    op.require(vector->defined(), "one of its parameters is undefined");
    op.expect("parameters", *vector, Shape::vector(x.channels()), DType::kF32);
  }
  op.require(operands.batches.defined(), "its counter is undefined");
  op.expect("a counter", operands.batches, Shape::vector(1), DType::kI64);
  op.expect("a residual", finish.residual, x.shape(), x.dtype());
  statistics_ = statistics_for(op, x, operands, sync_);
}

void NormPass::forward(Stream& stream, ConstView residual, View y) const {
  kernels::batch_norm(stream, {x_.view(), statistics_.view(), weight_.view(), silu_},
                      {bias_.view(), residual, relu_}, y);
}

void NormPass::backward(Backward& pass, ConstView y, ConstView dy) const {
  const kernels::BatchNormInputs inputs{x_.view(), statistics_.view(), weight_.view(), silu_};
  const kernels::NormMask mask{y, silu_ || (relu_ && !needs_output()) ? bias_.view() : ConstView()};
  const Tensor means =
      Tensor::empty(pass.context(), kernels::grad_means_shape(x_.channels()), DType::kF32);
  const GradView dbias = pass.input_grad(kBias);
  kernels::batch_norm_backward_sums(pass.stream(), inputs, mask, dy, pass.input_grad(kWeight),
                                    dbias, means.mutable_view());
  if (sync_) pass.context().communicator().all_reduce(pass.stream(), means.mutable_view());

  const GradView dx = pass.input_grad(kX);
  kernels::batch_norm_backward(pass.stream(), inputs, mask, dy, means.view(), dx,
                               pass.input_grad(kResidual));
}

}  // namespace unet
