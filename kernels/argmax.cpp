#include "kernels/argmax.h"

#include "kernels/map.h"
#include "kernels/math/argmax.h"

namespace unet::kernels {

void argmax(Stream& stream, ConstView logits, const Stretch& stretch, View labels) {
  Map<math::Argmax>::run(stream, {labels.shape, logits.dtype}, logits, stretch, labels);
}

void probabilities(Stream& stream, ConstView logits, const Stretch& stretch, View y) {
  Map<math::Probabilities>::run(stream, {y.shape.with_channels(1), logits.dtype}, logits, stretch,
                                y);
}

void sigmoids(Stream& stream, ConstView logits, const Stretch& stretch, View y) {
  Map<math::Sigmoids>::run(stream, {y.shape, logits.dtype}, logits, stretch, y);
}

}  // namespace unet::kernels
