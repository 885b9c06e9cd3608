#include "kernels/per_image.h"

#include "kernels/map.h"
#include "kernels/math/per_image.h"

namespace unet::kernels {

void sum_per_image(Stream& stream, ConstView x, ConstView other, View table) {
  // Each image's row sums are laid out as one row, and summed in their turn.
  const ScratchFloats rows(stream, x.shape.with_extent({1, x.shape.h}));
  Map<math::SumRows>::run(stream, {rows.view().shape, x.dtype}, x, other, rows.view());
  Map<math::SumRows>::run(stream, Domain::of(table), rows.view(), {}, table);
}

void spread_per_image(Stream& stream, ConstView table, float factor, GradView y) {
  if (y.wanted()) Map<math::SpreadPerImage>::run(stream, Domain::of(y), table, factor, y);
}

void scale_per_image(Stream& stream, ConstView x, ConstView table, GradView y) {
  if (y.wanted()) Map<math::ScalePerImage>::run(stream, Domain::of(y), x, table, y);
}

}  // namespace unet::kernels
