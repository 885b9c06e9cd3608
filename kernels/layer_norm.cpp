#include "kernels/layer_norm.h"

#include "kernels/map.h"
#include "kernels/math/layer_norm.h"

namespace unet::kernels {

void layer_norm(Stream& stream, ConstView x, ConstView weight, ConstView bias, View statistics,
                View y) {
  Map<math::PixelStatistics>::run(stream, Domain::pixels_of(x), x, statistics);
  Map<math::LayerNorm>::run(stream, Domain::of(y), x, statistics, weight, bias, y);
}

void layer_norm_backward(Stream& stream, ConstView x, ConstView weight, ConstView statistics,
                         ConstView dy, const LayerNormGrads& grads) {
  const ScratchFloats means(stream, statistics.shape);
  Map<math::LayerNormGradMeans>::run(stream, Domain::pixels_of(x), x, statistics, weight, dy,
                                     means.view());
  const ScratchTensor parts = Sum<math::LayerNormGrad>::parts(stream, Domain::of(x), x, statistics,
                                                              weight, dy, means.view(), grads.x);
  Join<math::LayerNormParameterGrads>::run(stream, x.dtype, parts.view(), grads.weight, grads.bias);
}

}  // namespace unet::kernels
