#include "kernels/distance.h"

#include "kernels/map.h"
#include "kernels/math/distance.h"
#include "kernels/scalar.h"

namespace unet::kernels {

void distance(Stream& stream, const Distance& how, ConstView a, ConstView b, const Counted& counted,
              View loss) {
  const ScratchSums sums(stream, Sum<math::Distances>::result_shape(Domain::of(a)));
  Sum<math::Distances>::run(stream, Domain::of(a), sums.view(), how, a, b, counted.labels);
  total(stream, sums.view(), how.factor, counted.count, {loss, GradMode::kOverwrite});
}

void distance_backward(Stream& stream, const Distance& how, ConstView a, ConstView b,
                       const Counted& counted, ConstView dloss, GradView da) {
  Map<math::DistanceGrad>::run(stream, Domain::of(a), how, a, b, counted.labels, counted.count,
                               dloss, da);
}

void symmetrize(Stream& stream, ConstView x, float factor, View y) {
  Map<math::Symmetrize>::run(stream, Domain::of(y), x, factor, y);
}

}  // namespace unet::kernels
