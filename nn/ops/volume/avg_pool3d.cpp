#include "nn/ops/volume/avg_pool3d.h"

#include <algorithm>

#include "kernels/volume/cells.h"
#include "nn/ops/volume/trace_box.h"

namespace unet {

Tensor avg_pool3d(const Tensor& x, Extent slice, const Index3& stride) {
  const Op op("avg_pool3d", {x});
  op.require(x.shape().w == slice.pixels(), "{} has no slices of {}", x.shape(), slice);
  op.require(std::ranges::min(stride) > 0 && x.rows().first % stride[0] == 0 &&
                 x.rows().end % stride[0] == 0 && slice.h % stride[1] == 0 &&
                 slice.w % stride[2] == 0,
             "a stride of {}x{}x{} does not divide slices {} to {} of {}", stride[0], stride[1],
             stride[2], x.rows().first, x.rows().end, slice);

  const kernels::Cells cells{stride, {slice.h / stride[1], slice.w / stride[2]}};
  Tensor y = op.output(x.shape().with_extent({x.shape().h / stride[0], cells.coarse.pixels()}));
  if (const auto& slabs = x.partition())
    y = y.with_partition(slabs->scaled(1, stride[0], slabs->height() / stride[0]));
  kernels::average_cells(op.stream(), cells, x.view(), y.mutable_view());

  trace_box(op, y, stride, stride);
  op.on_backward(y, [cells](Backward& pass) {
    kernels::average_cells_backward(pass.stream(), cells, pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

}  // namespace unet
