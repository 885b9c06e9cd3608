#include "nn/ops/across_shards.h"

#include <vector>
#include "core/error.h"
#include "nn/ops/rows.h"

namespace unet {

Tensor across_shards(const Tensor& x, const kernels::Window& window, const Tensor& residual,
                     const WindowOp& op) {
  if (!x.partition()) return op(x, window, residual);
  const int64_t height = x.partition()->height();
  const auto partition = x.partition()->scaled(1, window.stride, window.output(x.whole_extent()).h);
  const auto reach = [&](Interval rows) { return window.reach(rows).within({0, height}); };
  const WithHalo input(x, [&](int rank) { return reach(partition->of(rank)); });

  const Interval rows = partition->of(x.context().communicator().rank());
  if (rows.empty() || x.rows().first % window.stride != 0 ||
      window.output(x.extent()).h != rows.size()) {
    throw Error("a window of {} with a stride of {} cannot slide over the shard of rows {} to {}",
                window.size, window.stride, x.rows().first, x.rows().end);
  }
  const auto is_right = [&](int64_t row) { return x.rows().covers(reach({row, row + 1})); };
  Interval right = rows;
  while (!right.empty() && !is_right(right.first)) ++right.first;
  while (!right.empty() && !is_right(right.end - 1)) --right.end;

  struct Seam {
    Interval rows;
    Tensor x, residual;
  };
  // They are cut first, so that backward they add to a gradient that the shard has written.
  std::vector<Seam> seams;
  for (const Interval seam : {Interval{rows.first, right.first}, Interval{right.end, rows.end}}) {
    if (seam.empty()) continue;
    seams.push_back({seam, input.cut(reach(seam)),
                     residual.defined() ? WithHalo(residual).cut(seam) : Tensor()});
  }
  const auto compute = [&](const Seam& seam) {
    return op(seam.x, window.over(seam.rows, height), seam.residual);
  };
  if (right.empty()) return compute(seams[0]).with_partition(partition);

  Tensor y = op(x.with_partition(nullptr), window, residual);
  for (const Seam& seam : seams) y = overwrite_rows(y, seam.rows.first - rows.first, compute(seam));
  return y.with_partition(partition);
}

}  // namespace unet
