#include "kernels/layer_scale.h"

#include "kernels/map.h"
#include "kernels/math/layer_scale.h"

namespace unet::kernels {

void layer_scale(Stream& stream, ConstView x, ConstView gamma, ConstView residual, View y) {
  Map<math::LayerScale>::run(stream, Domain::of(y), x, gamma, residual, y);
}

void layer_scale_backward(Stream& stream, ConstView x, ConstView gamma, ConstView dy, GradView dx,
                          GradView dgamma) {
  const ScratchTensor parts =
      Sum<math::LayerScaleGrad>::parts(stream, Domain::of(x), x, gamma, dy, dx);
  if (dgamma.wanted()) Join<math::StoreTotalsAsGrad>::run(stream, x.dtype, parts.view(), dgamma);
}

}  // namespace unet::kernels
