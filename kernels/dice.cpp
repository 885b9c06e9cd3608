#include "kernels/dice.h"

#include "kernels/map.h"
#include "kernels/math/dice.h"

namespace unet::kernels {

void dice_overlaps(Stream& stream, ConstView logits, ConstView labels, View overlaps) {
  const ScratchFloats log_sums(stream, Shape::vector(logits.shape.extent().pixels()));
  for (int64_t n = 0; n < logits.shape.n; ++n) {
    const ConstView image = logits.image(n);
    Map<math::PixelLogSums>::run(stream, Domain::pixels_of(image), image, log_sums.view());
    Sum<math::Overlaps>::run(stream, Domain::of(image), overlaps.image(n), image, labels.image(n),
                             log_sums.view());
  }
}

void dice_loss(Stream& stream, ConstView overlaps, ConstView weights, float factor, View loss,
               View slopes) {
  Map<math::DiceLoss>::run(stream, Domain::single(), overlaps, weights, factor, loss, slopes);
}

void dice_backward(Stream& stream, ConstView logits, ConstView labels, ConstView slopes,
                   ConstView dloss, GradView dlogits) {
  Map<math::DiceGrad>::run(stream, Domain::pixels_of(logits), logits, labels, slopes, dloss,
                           dlogits);
}

}  // namespace unet::kernels
