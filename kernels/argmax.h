#pragma once

#include <cstdint>

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Logits stretched over `whole`, bilinearly between pixel centres, and seen from (top, left) on.
struct Stretch {
  Extent whole;
  int64_t top = 0;
  int64_t left = 0;
};

/// The class of the largest logit at each pixel of `labels`; a tie goes to the lowest. A pixel
/// with a logit that is not finite gets no class: 255, or −1 in I64. The stretched logits are not
/// stored.
void argmax(Stream& stream, ConstView logits, const Stretch& stretch, View labels);

/// With the logits stretched over the labels.
inline void argmax(Stream& stream, ConstView logits, View labels) {
  argmax(stream, logits, {labels.shape.extent()}, labels);
}

/// The softmax of the stretched logits, at each pixel of `y`, which is fp32.
void probabilities(Stream& stream, ConstView logits, const Stretch& stretch, View y);

/// The same with a sigmoid for each class.
void sigmoids(Stream& stream, ConstView logits, const Stretch& stretch, View y);

}  // namespace unet::kernels
