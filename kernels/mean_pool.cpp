#include "kernels/mean_pool.h"

#include "kernels/map.h"
#include "kernels/math/mean_pool.h"

namespace unet::kernels {

void mean_pool(Stream& stream, const Window& window, ConstView x, View y) {
  Map<math::MeanPool>::run(stream, Domain::of(y), window, x, y);
}

void mean_pool_backward(Stream& stream, const Window& window, ConstView dy, GradView dx) {
  Map<math::MeanPoolGrad>::run(stream, Domain::of(dx), window, dy, dx);
}

}  // namespace unet::kernels
