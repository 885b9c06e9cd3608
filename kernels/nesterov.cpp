#include "kernels/nesterov.h"

#include "kernels/map.h"
#include "kernels/math/nesterov.h"

namespace unet::kernels {

void nesterov(Stream& stream, const Update& update, float momentum, View velocity) {
  const ScratchTensor factors(stream, Shape::vector(sizeof(math::SgdFactors)), DType::kU8);
  Map<math::PrepareSgd>::run(stream, Domain::single(), update.settings, update.loss_scale,
                             update.status, update.squared_norm, update.max_grad_norm,
                             factors.view());
  Map<math::Nesterov>::run(stream, {update.weights.shape, update.half_weights.dtype},
                           factors.view(), momentum, update.tags, update.gradients, velocity,
                           update.weights, update.half_weights);
}

}  // namespace unet::kernels
