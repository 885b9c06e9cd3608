#include "nn/ops/volume/instance_norm.h"

#include "kernels/volume/instance_norm.h"
#include "nn/ops/epilogue.h"

namespace unet {
namespace {

Tensor statistics_of(const Op& op, const Tensor& x) {
  const int64_t channels = kernels::instance_channels(x.shape());
  Tensor statistics = op.output(kernels::statistics_shape(channels), DType::kF32);
  if (!x.partition()) {
    kernels::instance_norm_statistics(op.stream(), x.view(), statistics.mutable_view());
    return statistics;
  }
  const Tensor moments = op.output(kernels::moments_shape(channels), DType::kF64);
  kernels::instance_norm_moments(op.stream(), x.view(), moments.mutable_view());
  op.context().communicator().all_reduce(op.stream(), moments.mutable_view());
  kernels::batch_norm_statistics(op.stream(), moments.view(), {}, statistics.mutable_view());
  return statistics;
}

/// What both directions read.
struct Normalization {
  Tensor x, statistics, weight, bias;
  float negative_slope;

  kernels::InstanceNormInputs inputs() const {
    return {x.view(), statistics.view(), weight.view(), bias.view(), negative_slope};
  }
};

}  // namespace

Tensor instance_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                     const InstanceNormOptions& options) {
  enum Input : uint8_t { kX, kWeight, kBias, kResidual };
  const Op op("instance_norm", {x, weight, bias, options.residual});
  op.require(x.extent().pixels() > 0, "{} has no pixels", x.shape());
  for (const Tensor* vector : {&weight, &bias}) {
    op.require(vector->defined(), "one of its parameters is undefined");
    op.expect("parameters", *vector, Shape::vector(x.channels()), DType::kF32);
  }
  op.expect("a residual", options.residual, x.shape(), x.dtype());

  const Normalization norm{x.detached(), statistics_of(op, x), weight.detached(), bias.detached(),
                           options.leaky_relu ? kLeakyReluSlope : 1};
  Tensor y = options.in_place && op.is_inference() ? x.detached() : op.output(x.shape());
  kernels::instance_norm(op.stream(), norm.inputs(), options.residual.view(), y.mutable_view());

  op.trace(y, {{"leaky_relu", options.leaky_relu}});
  const bool needs_output = options.leaky_relu && options.residual.defined();
  op.on_backward(y, [norm, output = op.save(y, needs_output)](Backward& pass) {
    const View dy = pass.output_grad();
    const Tensor means = Tensor::empty(
        pass.context(), kernels::grad_means_shape(norm.statistics.channels()), DType::kF32);
    const GradView dbias = pass.input_grad(kBias);
    kernels::instance_norm_backward_sums(pass.stream(), norm.inputs(), output.view(), dy,
                                         pass.input_grad(kWeight), dbias, means.mutable_view());
    if (norm.x.partition())
      pass.context().communicator().all_reduce(pass.stream(), means.mutable_view());
    kernels::instance_norm_backward(pass.stream(), norm.inputs(), output.view(), means.view(), dy,
                                    pass.input_grad(kResidual));
    pass_gradient(pass, kX);
  });
  return y;
}

}  // namespace unet
