#include "kernels/activation.h"

#include "kernels/map.h"
#include "kernels/math/activation.h"

namespace unet::kernels {

void activate(Stream& stream, Activation kind, ConstView x, View y) {
  Map<math::Activate>::run(stream, Domain::of(y), kind, x, y);
}

void activate_backward(Stream& stream, Activation kind, ConstView x, View dy) {
  Map<math::ActivateGrad>::run(stream, Domain::of(dy), kind, x, dy);
}

}  // namespace unet::kernels
