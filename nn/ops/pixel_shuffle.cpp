#include "nn/ops/pixel_shuffle.h"

#include "core/op.h"
#include "kernels/pixel_shuffle.h"

namespace unet {

Tensor pixel_shuffle(const Tensor& x) {
  const Op op("pixel_shuffle", {x});
  const Shape& in = x.shape();
  op.require(in.c % 4 == 0, "expected a multiple of 4 channels, got {}", in);

  Tensor y = op.output({in.n, 2 * in.h, 2 * in.w, in.c / 4});
  kernels::pixel_shuffle(op.stream(), x.view(), y.mutable_view());

  op.trace(y);
  op.on_backward(y, [](Backward& pass) {
    kernels::pixel_shuffle_backward(pass.stream(), pass.output_grad(), pass.input_grad(0));
  });
  return x.partition() ? y.with_partition(x.partition()->scaled(2, 1, 2 * x.partition()->height()))
                       : y;
}

}  // namespace unet
