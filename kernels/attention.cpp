#include "kernels/attention.h"

#include "kernels/map.h"
#include "kernels/math/attention.h"

namespace unet::kernels {

void column_log_sums(Stream& stream, ConstView scores, View log_sums) {
  const int64_t runs = ceil_div(scores.shape.pixels(), math::kRowsInRun);
  const ScratchFloats parts(stream, Shape::matrix(runs, scores.shape.c));
  Map<math::LogSums>::run(stream, Domain::of(parts.view()), scores, math::kRowsInRun, parts.view());
  Map<math::LogSums>::run(stream, Domain::of(log_sums), parts.view(), runs, log_sums);
}

void column_shares(Stream& stream, ConstView scores, ConstView log_sums, View shares) {
  Map<math::ColumnShares>::run(stream, Domain::of(shares), scores, log_sums, shares);
}

void column_shares_backward(Stream& stream, ConstView dshares, ConstView y, ConstView dy,
                            View shares) {
  const ScratchFloats dots(stream, Shape::vector(shares.shape.c));
  Map<math::PixelDots>::run(stream, Domain::pixels_of(y), y, dy, dots.view());
  Map<math::ColumnSharesGrad>::run(stream, Domain::of(shares), dshares, dots.view(), shares);
}

}  // namespace unet::kernels
