#include "nn/ops/gram.h"

#include <cmath>
#include "core/op.h"
#include "kernels/distance.h"
#include "kernels/matmul.h"

namespace unet {

Tensor gram(const Tensor& x) {
  const Op op("gram", {x});
  const float factor = 1 / static_cast<float>(x.whole_extent().pixels() * x.channels());
  const bool tf32 = op.context().precision() == Precision::kTf32;

  Tensor y = op.output({x.shape().n, 1, x.channels(), x.channels()}, DType::kF32);
  kernels::matmul(op.stream(), {kernels::transposed(x.view()), {x.view()}, factor, tf32},
                  {y.mutable_view(), GradMode::kOverwrite});
  const bool sharded = x.partition() != nullptr;
  if (sharded) op.context().communicator().all_reduce(op.stream(), y.mutable_view());

  // Half of the factor goes before the rounding to 16 bits and half after, which keeps a scaled
  // gradient away from both ends of fp16's range.
  op.on_backward(y, [input = op.save(x), root = std::sqrt(factor), tf32, sharded](Backward& pass) {
    if (sharded) pass.context().communicator().all_reduce(pass.stream(), pass.output_grad());
    const Tensor both = Tensor::empty(pass.context(), pass.output_grad().shape, input.dtype());
    kernels::symmetrize(pass.stream(), pass.output_grad(), root, both.mutable_view());
    kernels::matmul(pass.stream(), {{input.view()}, {both.view()}, root, tf32}, pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
