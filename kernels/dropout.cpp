#include "kernels/dropout.h"

#include "kernels/map.h"
#include "kernels/math/dropout.h"

namespace unet::kernels {

void dropout(Stream& stream, const Dropout& how, ConstView seeds, ConstView x, GradView y) {
  if (how.unit == Dropout::Unit::kElement)
    return Map<math::Dropped>::run(stream, Domain::of(x), how, seeds, x, y);
  Map<math::DroppedUnits>::run(stream, Domain::of(x), how, seeds, x, y);
}

}  // namespace unet::kernels
