#include "kernels/adam.h"

#include "kernels/map.h"
#include "kernels/math/adam.h"

namespace unet::kernels {

void adam(Stream& stream, const Update& update, const AdamState& state) {
  const Buffer scratch = stream.device().allocator().allocate(sizeof(math::AdamFactors));
  const View factors = scratch.view(Shape::vector(scratch.bytes()), DType::kU8);
  Map<math::PrepareAdam>::run(stream, Domain::single(), update.settings, update.loss_scale,
                              update.status, update.squared_norm, update.max_grad_norm, state.steps,
                              factors);
  Map<math::Adam>::run(stream, {update.weights.shape, update.half_weights.dtype}, factors,
                       update.tags, update.gradients, state.mean, state.square, update.weights,
                       update.half_weights);
}

}  // namespace unet::kernels
