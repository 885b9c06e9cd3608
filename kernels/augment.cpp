#include "kernels/augment.h"

#include "kernels/map.h"
#include "kernels/math/augment.h"

namespace unet::kernels {

void augment(Stream& stream, ConstView packed, ConstView levels, ConstView normalization, View y,
             const BatchPart& part) {
  if (levels && levels.shape.w == y.shape.w) {
    Map<math::Augment<math::StoredLevels>>::run(stream, Domain::of(y), part, packed, levels,
                                                normalization, y);
  } else {
    Map<math::Augment<math::MadeLevels>>::run(stream, Domain::of(y), part, packed, levels,
                                              normalization, y);
  }
}

void augment_masks(Stream& stream, ConstView packed, View labels, const BatchPart& part) {
  Map<math::AugmentMasks>::run(stream, Domain::of(labels), part, packed, labels);
}

void augment_class_bits(Stream& stream, ConstView packed, View bits, const BatchPart& part) {
  Map<math::GatherClassBits>::run(stream, Domain::pixels_of(bits), part, packed, bits);
}

}  // namespace unet::kernels
