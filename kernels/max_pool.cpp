#include "kernels/max_pool.h"

#include "kernels/map.h"
#include "kernels/math/max_pool.h"

namespace unet::kernels {

void max_pool(Stream& stream, const Window& window, ConstView x, View y, View winners) {
  Map<math::MaxPool>::run(stream, Domain::of(y), window, x, y, winners);
}

void max_pool_backward(Stream& stream, const Window& window, ConstView winners, ConstView dy,
                       GradView dx) {
  Map<math::MaxPoolGrad>::run(stream, Domain::of(dx), window, winners, dy, dx);
}

}  // namespace unet::kernels
