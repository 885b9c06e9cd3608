#include "kernels/multilabel.h"

#include "kernels/map.h"
#include "kernels/math/multilabel.h"
#include "kernels/scalar.h"

namespace unet::kernels {

void binary_cross_entropy(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                          ConstView weights, bool focal, ConstView count, View loss,
                          ConstView dloss, GradView dlogits) {
  const ScratchSums sums(stream, Shape::vector(padded(logits.shape.c)));
  Sum<math::BinaryCrossEntropy>::run(stream, Domain::of(logits), sums.view(), logits, truth.labels,
                                     truth.bits, weights, focal, count, dloss, dlogits);
  if (loss) total(stream, sums.view(), 1, count, {loss, GradMode::kOverwrite});
}

void sigmoid_dice_overlaps(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                           View overlaps) {
  for (int64_t n = 0; n < logits.shape.n; ++n) {
    const ConstView image = logits.image(n);
    Sum<math::SigmoidOverlaps>::run(stream, Domain::of(image), overlaps.image(n), image,
                                    truth.labels.image(n), truth.bits.image(n));
  }
}

void sigmoid_dice_backward(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                           ConstView slopes, ConstView dloss, GradView dlogits) {
  Map<math::SigmoidDiceGrad>::run(stream, Domain::of(logits), logits, truth.labels, truth.bits,
                                  slopes, dloss, dlogits);
}

void count_decisions(Stream& stream, ConstView logits, const MultilabelTruth& truth, View counts) {
  Sum<math::Decisions>::run(stream, Domain::of(logits), counts, logits, truth.labels, truth.bits);
}

}  // namespace unet::kernels
