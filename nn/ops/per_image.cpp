#include "nn/ops/per_image.h"

#include "core/op.h"
#include "kernels/cast.h"
#include "kernels/per_image.h"

namespace unet {

namespace {

Shape table_shape(const Tensor& x) { return x.shape().with_extent({1, 1}); }

}  // namespace

Tensor mean_per_image(const Tensor& x) {
  const Op op("mean_per_image", {x});
  const bool sharded = x.partition() != nullptr;
  const float share = 1 / static_cast<float>(x.whole_extent().pixels());

  Tensor y = op.output(table_shape(x), x.dtype());
  const Tensor sums = op.output(y.shape(), DType::kF32);
  kernels::sum_per_image(op.stream(), x.view(), {}, sums.mutable_view());
  if (sharded) op.context().communicator().all_reduce(op.stream(), sums.mutable_view());
  kernels::spread_per_image(op.stream(), sums.view(), share,
                            {y.mutable_view(), GradMode::kOverwrite});

  op.trace(y);
  // Each rank has only the part of the means' gradient that comes from its own rows.
  op.on_backward(y, [sharded, share](Backward& pass) {
    const Tensor total = Tensor::empty(pass.context(), pass.output_grad().shape, DType::kF32);
    kernels::cast(pass.stream(), pass.output_grad(), total.mutable_view());
    if (sharded) pass.context().communicator().all_reduce(pass.stream(), total.mutable_view());
    kernels::spread_per_image(pass.stream(), total.view(), share, pass.input_grad(0));
  });
  return y;
}

Tensor scale_per_image(const Tensor& x, const Tensor& factors) {
  const Op op("scale_per_image", {x, factors});
  op.require(factors.defined(), "its factors are undefined");
  op.expect("factors", factors, table_shape(x), x.dtype());

  Tensor y = op.output(x.shape());
  kernels::scale_per_image(op.stream(), x.view(), factors.view(),
                           {y.mutable_view(), GradMode::kOverwrite});

  op.trace(y);
  op.on_backward(y, [input = op.save(x), table = op.save(factors)](Backward& pass) mutable {
    const Tensor sums = Tensor::empty(pass.context(), table.shape(), DType::kF32);
    kernels::sum_per_image(pass.stream(), pass.output_grad(), input.view(), sums.mutable_view());
    input = {};  // So that dx may take its place.
    kernels::spread_per_image(pass.stream(), sums.view(), 1, pass.input_grad(1));
    kernels::scale_per_image(pass.stream(), pass.output_grad(), table.view(), pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
