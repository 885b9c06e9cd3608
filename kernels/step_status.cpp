#include "kernels/step_status.h"

#include "kernels/map.h"
#include "kernels/math/non_finite.h"
#include "kernels/math/step_status.h"

namespace unet::kernels {

void gather_status(Stream& stream, ConstView loss, ConstView gradients, ConstView flags,
                   View status) {
  const Domain domain = Domain::of(gradients);
  const ScratchSums bad(stream, Sum<math::CountNonFinite>::result_shape(domain));
  Sum<math::CountNonFinite>::run(stream, domain, bad.view(), gradients);
  Map<math::GatherStatus>::run(stream, Domain::single(), loss, bad.view(), flags, status);
}

void adapt_loss_scale(Stream& stream, View status, View scale, View clean_steps) {
  Map<math::AdaptLossScale>::run(stream, Domain::single(), status, scale, clean_steps);
}

}  // namespace unet::kernels
