#include "nn/ops/batch_norm.h"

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
  const Tensor moments = op.output(kernels::moments_shape(x.channels()), DType::kF64);
  kernels::batch_norm_moments(op.stream(), x.view(), moments.mutable_view());
  if (sync) op.context().communicator().all_reduce(op.stream(), moments.mutable_view());
  kernels::batch_norm_statistics(op.stream(), moments.view(),
                                 mode == Mode::kRepeat ? kernels::RunningStatistics{} : running,
                                 statistics.mutable_view());
  return statistics;
}

}  // namespace

Tensor batch_norm(const Tensor& x, const BatchNormOperands& operands, const Finish& finish) {
  enum Input : uint8_t { kX, kWeight, kBias, kResidual };
  const Op op("batch_norm", {x, operands.weight, operands.bias, finish.residual,
                             operands.running_mean, operands.running_variance, operands.batches});
  for (const Tensor* vector :
       {&operands.weight, &operands.bias, &operands.running_mean, &operands.running_variance}) {
    op.require(vector->defined(), "one of its parameters is undefined");
    op.expect("parameters", *vector, Shape::vector(x.channels()), DType::kF32);
  }
  op.require(operands.batches.defined(), "its counter is undefined");
  op.expect("a counter", operands.batches, Shape::vector(1), DType::kI64);

  const bool sync =
      (op.context().sync_batch_norm() || x.bands()) && op.context().mode() != Mode::kEvaluate;
  const Tensor statistics = statistics_for(op, x, operands, sync);
  Tensor y = op.output(x.shape());
  kernels::batch_norm(op.stream(), {x.view(), statistics.view(), operands.weight.view()},
                      checked_epilogue(op, y, operands.bias, finish), y.mutable_view());

  op.on_backward(y, [sync, statistics, input = op.save(x), weight = op.save(operands.weight),
                     mask = op.save(y, finish.relu)](Backward& pass) {
    const kernels::BatchNormInputs inputs{input.view(), statistics.view(), weight.view()};
    const Tensor means =
        Tensor::empty(pass.context(), kernels::grad_means_shape(input.channels()), DType::kF32);
    const GradView dbias = pass.input_grad(kBias);
    kernels::batch_norm_backward_sums(pass.stream(), inputs, mask.view(), pass.output_grad(),
                                      pass.input_grad(kWeight), dbias, means.mutable_view());
    if (sync) pass.context().communicator().all_reduce(pass.stream(), means.mutable_view());

    const GradView dx = pass.input_grad(kX);
    kernels::batch_norm_backward(pass.stream(), inputs, mask.view(), pass.output_grad(),
                                 means.view(), dx, pass.input_grad(kResidual));
  });
  return y;
}

}  // namespace unet
