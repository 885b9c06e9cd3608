#include "kernels/cast.h"

#include "kernels/map.h"
#include "kernels/math/cast.h"

namespace unet::kernels {

void cast(Stream& stream, ConstView from, View to) {
  accumulate(stream, from, {to, GradMode::kOverwrite});
}

void accumulate(Stream& stream, ConstView from, GradView to) {
  if (!to.wanted()) return;
  const Shape flat = Shape::matrix(from.elements() / kPackSize, kPackSize);
  const DType narrow = from.dtype == DType::kF32 ? to.dtype : from.dtype;
  Map<math::Cast>::run(stream, {flat, narrow}, {from.data, flat, from.dtype},
                       {View(to.data, flat, to.dtype), to.mode});
}

}  // namespace unet::kernels
