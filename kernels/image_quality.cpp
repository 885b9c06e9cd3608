#include "kernels/image_quality.h"

#include "kernels/map.h"
#include "kernels/math/image_quality.h"

namespace unet::kernels {

void to_levels(Stream& stream, ConstView x, ConstView normalization, float max, View levels) {
  Map<math::ToLevels>::run(stream, Domain::of(x), x, normalization, max, levels);
}

void image_quality(Stream& stream, ConstView a, ConstView b, const Rect& part, View sums) {
  Sum<math::ImageQuality>::run(stream, Domain::of(a), sums, a, b, part);
}

}  // namespace unet::kernels
