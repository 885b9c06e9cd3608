#include "kernels/adam.h"

#include "kernels/map.h"
#include "kernels/math/adam.h"
#include "kernels/scalar.h"

namespace unet::kernels {

void adam(Stream& stream, const AdamState& state, ConstView gradients, ConstView settings,
          ConstView loss_scale, ConstView status, double max_norm) {
  const ScratchFloats square(stream, Shape::vector(max_norm > 0 ? 1 : 0));
  if (max_norm > 0) dot(stream, gradients, gradients, {square.view(), GradMode::kOverwrite});
  const Buffer scratch = stream.device().allocator().allocate(sizeof(math::AdamFactors));
  const View factors = scratch.view(Shape::vector(scratch.bytes()), DType::kU8);
  Map<math::PrepareAdam>::run(stream, Domain::single(), settings, loss_scale, status, square.view(),
                              max_norm, state.steps, factors);
  Map<math::Adam>::run(stream, {state.weights.shape, state.half_weights.dtype}, factors, state.tags,
                       gradients, state.mean, state.square, state.weights, state.half_weights);
}

}  // namespace unet::kernels
