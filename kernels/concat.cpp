#include "kernels/concat.h"

#include "kernels/map.h"
#include "kernels/math/concat.h"

namespace unet::kernels {

void concat(Stream& stream, ConstView a, ConstView b, View y) {
  Map<math::Concat>::run(stream, Domain::of(y), a, b, y);
}

void concat_backward(Stream& stream, ConstView dy, int64_t first_channel, GradView dx) {
  Map<math::ConcatGrad>::run(stream, Domain::of(dx), dy, first_channel, dx);
}

}  // namespace unet::kernels
