#include "nn/ops/resize_nearest.h"

#include "core/op.h"
#include "nn/ops/rows.h"

namespace unet {

Tensor resize_nearest(const Tensor& x, Extent size, const kernels::NearestRows& rows) {
  const Op op("resize_nearest", {x});
  if (x.extent() == size && rows.in_height == rows.out_height && rows.x_top == rows.y_top) return x;
  op.require(rows.in_height > 0 && x.shape().w > 0 && rows.out_height > 0 && size.w > 0,
             "cannot resize {} to {}", x.extent(), size);
  op.require(Interval{0, x.shape().h}.covers(
                 rows.reach({rows.y_top, rows.y_top + size.h}).from(rows.x_top)),
             "{} lacks some of the rows that it would read", x.shape());

  Tensor y = op.output(x.shape().with_extent(size));
  kernels::resize_nearest(op.stream(), rows, x.view(), y.mutable_view());

  op.on_backward(y, [rows](Backward& pass) {
    kernels::resize_nearest_backward(pass.stream(), rows, pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

Tensor resize_nearest(const Tensor& x, Extent size,
                      const std::shared_ptr<const RowPartition>& partition) {
  kernels::NearestRows rows{x.whole_extent().h, size.h};
  if (!partition) return resize_nearest(x, size, rows);

  // With all of its own rows among those that a rank needs, it seldom has to copy them.
  const auto needs = [&](int rank) {
    const Interval own = x.partition()->of(rank);
    const Interval read = rows.reach(partition->of(rank));
    return read.empty() ? own
                        : Interval{std::min(own.first, read.first), std::max(own.end, read.end)};
  };
  const int me = x.context().communicator().rank();
  rows.x_top = needs(me).first;
  rows.y_top = partition->of(me).first;
  return resize_nearest(WithHalo(x, needs).cut(needs(me)), {partition->of(me).size(), size.w}, rows)
      .with_partition(partition);
}

Tensor resize_like(const Tensor& x, const Tensor& other) { return resize_to_fraction(x, other, 1); }

Tensor resize_to_fraction(const Tensor& x, const Tensor& other, int64_t divisor) {
  const Extent size = other.whole_extent() / divisor;
  if (x.context().trace() == nullptr)
    return resize_nearest(
        x, size, other.partition() ? other.partition()->scaled(1, divisor, size.h) : nullptr);
  // It is part of the trace even where the sizes happen to agree.
  const Op op("resize_like", {x, other});
  Tensor y = op.output(x.shape().with_extent(size));
  op.trace(y, {{"divisor", divisor}});
  return y;
}

}  // namespace unet
