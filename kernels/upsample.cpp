#include "kernels/upsample.h"

#include "kernels/map.h"
#include "kernels/math/upsample.h"

namespace unet::kernels {
namespace {

Domain squares_of(const ConstView& y) {
  return {y.shape.with_extent(y.shape.extent() / 2), y.dtype};
}

}  // namespace

void upsample(Stream& stream, ConstView x, ConstView bias, bool blur, View y) {
  const auto run = blur ? Map<math::BlurredUpsample>::run : Map<math::Upsample>::run;
  run(stream, squares_of(y), x, bias, y);
}

void upsample_backward(Stream& stream, const UpsampleMask& mask, bool blur, ConstView dy,
                       GradView dx, GradView dbias) {
  const Domain domain = squares_of(dy);
  const ScratchSums sums(stream, Sum<math::UpsampleGrad>::result_shape(domain));
  if (blur) {
    Sum<math::BlurredUpsampleGrad>::run(stream, domain, sums.view(), mask.x, mask.bias, dy, dx);
  } else {
    Sum<math::UpsampleGrad>::run(stream, domain, sums.view(), mask.y, dy, dx);
  }
  if (dbias.wanted())
    Map<math::StoreUpsampleBiasGrad>::run(stream, Domain::channels(dy.shape.c), sums.view(), dbias);
}

}  // namespace unet::kernels
