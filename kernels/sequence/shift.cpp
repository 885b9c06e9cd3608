#include "kernels/sequence/shift.h"

#include "kernels/map.h"
#include "kernels/math/sequence/shift.h"

namespace unet::kernels {

void shift(Stream& stream, ConstView from, const Offset& offset, GradView to) {
  if (to.wanted()) Map<math::Shift>::run(stream, Domain::of(to), from, offset, to);
}

}  // namespace unet::kernels
