#include "kernels/layer_scale.h"

#include "kernels/map.h"
#include "kernels/math/bias.h"
#include "kernels/math/layer_scale.h"

namespace unet::kernels {

void layer_scale(Stream& stream, ConstView x, ConstView gamma, ConstView residual, View y) {
  Map<math::LayerScale>::run(stream, Domain::of(y), x, gamma, residual, y);
}

void layer_scale_backward(Stream& stream, ConstView x, ConstView gamma, ConstView dy, GradView dx,
                          GradView dgamma) {
  const ScratchSums sums(stream, Sum<math::LayerScaleGrad>::result_shape(Domain::of(x)));
  Sum<math::LayerScaleGrad>::run(stream, Domain::of(x), sums.view(), x, gamma, dy, dx);
  Map<math::StoreBiasGrad>::run(stream, Domain::channels(x.shape.c), sums.view(), dgamma);
}

}  // namespace unet::kernels
