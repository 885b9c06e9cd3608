#include "kernels/argmax.h"

#include "kernels/map.h"
#include "kernels/math/argmax.h"

namespace unet::kernels {

void argmax(Stream& stream, ConstView logits, View labels) {
  Map<math::Argmax>::run(stream, {labels.shape, logits.dtype}, logits, labels);
}

}  // namespace unet::kernels
