#include "kernels/likeness.h"

#include "kernels/map.h"
#include "kernels/math/likeness.h"

namespace unet::kernels {

void to_levels(Stream& stream, ConstView x, ConstView normalization, float most, View levels) {
  Map<math::ToLevels>::run(stream, Domain::of(x), x, normalization, most, levels);
}

void likeness(Stream& stream, ConstView a, ConstView b, const Rect& part, View sums) {
  Sum<math::Likeness>::run(stream, Domain::of(a), sums, a, b, part);
}

}  // namespace unet::kernels
