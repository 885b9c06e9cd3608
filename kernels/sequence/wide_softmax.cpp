#include "kernels/sequence/wide_softmax.h"

#include "kernels/map.h"
#include "kernels/math/sequence/wide_softmax.h"

namespace unet::kernels {

void wide_cross_entropy(Stream& stream, ConstView logits, ConstView labels, ConstView weights,
                        bool focal, ConstView count, View sum, ConstView dloss, GradView dlogits) {
  const int64_t parts = stream.device().backend() == Backend::kCpu ? 1 : 32;
  const ScratchFloats partials(stream, logits.shape.with_channels(parts * kPackSize));
  Map<math::PartialSoftmax>::run(stream, {partials.view().shape, logits.dtype}, logits,
                                 partials.view());
  Sum<math::JoinSoftmax>::run(stream, Domain::pixels_of(logits), sum, logits, labels, weights,
                              focal, partials.view());
  if (!dlogits.wanted()) return;
  Map<math::WideSoftmaxGrad>::run(stream, Domain::of(logits), logits, labels, partials.view(),
                                  count, dloss, dlogits);
}

}  // namespace unet::kernels
