#include "kernels/scalar.h"

#include "kernels/map.h"
#include "kernels/math/scalar.h"

namespace unet::kernels {

void total(Stream& stream, ConstView sums, float factor, ConstView count, GradView out) {
  Map<math::Total>::run(stream, Domain::single(), sums, factor, count, out);
}

void scale(Stream& stream, ConstView gain, ConstView x, ConstView addend, GradView y) {
  Map<math::Scale>::run(stream, Domain::of(x), gain, x, addend, y);
}

void dot(Stream& stream, ConstView a, ConstView b, GradView out) {
  if (!out.wanted()) return;
  const ScratchSums sums(stream, Sum<math::Dot>::result_shape(Domain::of(a)));
  Sum<math::Dot>::run(stream, Domain::of(a), sums.view(), a, b);
  total(stream, sums.view(), 1, {}, out);
}

}  // namespace unet::kernels
