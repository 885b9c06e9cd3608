#include "nn/ops/resize_nearest.h"

#include "core/op.h"
#include "kernels/resize_nearest.h"

namespace unet {

Tensor resize_nearest(const Tensor& x, Extent size) {
  const Op op("resize_nearest", {x});
  if (x.extent() == size) return x;
  op.require(x.extent().pixels() > 0 && size.h > 0 && size.w > 0, "cannot resize {} to {}",
             x.extent(), size);

  Tensor y = op.output(x.shape().with_extent(size));
  kernels::resize_nearest(op.stream(), x.view(), y.mutable_view());

  op.on_backward(y, [](Backward& pass) {
    kernels::resize_nearest_backward(pass.stream(), pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
