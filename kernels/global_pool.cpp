#include "kernels/global_pool.h"

#include "kernels/map.h"
#include "kernels/math/global_pool.h"

namespace unet::kernels {

void global_pool(Stream& stream, ConstView x, View y, View winners) {
  Map<math::GlobalPool>::run(stream, {x.shape.with_extent({1, 1}), x.dtype}, x, y, winners);
}

void global_pool_backward(Stream& stream, ConstView winners, ConstView dy, GradView dx) {
  Map<math::GlobalPoolGrad>::run(stream, Domain::of(dx), winners, dy, dx);
}

}  // namespace unet::kernels
