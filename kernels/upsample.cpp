#include "kernels/upsample.h"

#include "kernels/map.h"
#include "kernels/math/upsample.h"

namespace unet::kernels {
namespace {

Domain squares_of(const ConstView& y) {
  return {y.shape.with_extent(y.shape.extent() / 2), y.dtype};
}

ScratchTensor backward_sums(Stream& stream, const UpsampleMask& mask, bool blur, ConstView dy,
                            GradView dx) {
  const Domain domain = squares_of(dy);
  if (blur) return Sum<math::BlurredUpsampleGrad>::parts(stream, domain, mask.x, mask.bias, dy, dx);
  if (mask.bits) return Sum<math::UpsampleGradByBits>::parts(stream, domain, mask.bits, dy, dx);
  return Sum<math::UpsampleGrad>::parts(stream, domain, mask.y, dy, dx);
}

}  // namespace

void upsample(Stream& stream, ConstView x, ConstView bias, bool blur, View y, View bits) {
  if (blur) return Map<math::BlurredUpsample>::run(stream, squares_of(y), x, bias, y);
  Map<math::Upsample>::run(stream, squares_of(y), x, bias, y, bits);
}

void upsample_backward(Stream& stream, const UpsampleMask& mask, bool blur, ConstView dy,
                       GradView dx, GradView dbias) {
  const ScratchTensor parts = backward_sums(stream, mask, blur, dy, dx);
  if (dbias.wanted()) Join<math::StoreUpsampleBiasGrad>::run(stream, dy.dtype, parts.view(), dbias);
}

}  // namespace unet::kernels
