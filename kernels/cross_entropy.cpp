#include "kernels/cross_entropy.h"

#include "kernels/map.h"
#include "kernels/math/cross_entropy.h"
#include "kernels/scalar.h"
#include "kernels/sequence/wide_softmax.h"

namespace unet::kernels {

void count_labelled(Stream& stream, ConstView labels, ConstView weights, View count) {
  Sum<math::CountLabelled>::run(stream, Domain::pixels_of(labels), count, labels, weights);
}

void cross_entropy(Stream& stream, ConstView logits, ConstView labels, ConstView weights,
                   bool focal, ConstView count, View loss, ConstView dloss, GradView dlogits) {
  const ScratchSums sum(stream, kCountShape);
  if (logits.shape.c > kWideClasses) {
    wide_cross_entropy(stream, logits, labels, weights, focal, count, sum.view(), dloss, dlogits);
  } else {
    Sum<math::CrossEntropy>::run(stream, Domain::pixels_of(logits), sum.view(), logits, labels,
                                 weights, focal, count, dloss, dlogits);
  }
  if (loss) total(stream, sum.view(), 1, count, {loss, GradMode::kOverwrite});
}

}  // namespace unet::kernels
