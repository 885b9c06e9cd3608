#include "kernels/sgd.h"

#include "kernels/map.h"
#include "kernels/math/sgd.h"

namespace unet::kernels {

void sgd(Stream& stream, const Update& update, View velocity) {
  const ScratchTensor factors(stream, Shape::vector(sizeof(math::SgdFactors)), DType::kU8);
  Map<math::PrepareSgd>::run(stream, Domain::single(), update.settings, update.loss_scale,
                             update.status, update.squared_norm, update.max_grad_norm,
                             factors.view());
  Map<math::Sgd>::run(stream, {update.weights.shape, update.half_weights.dtype}, factors.view(),
                      update.tags, update.gradients, velocity, update.weights, update.half_weights);
}

}  // namespace unet::kernels
