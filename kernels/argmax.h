#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// The class of the largest logit at each pixel of `labels`; a tie goes to the lowest. If the sizes
/// differ, the logits are first interpolated bilinearly between pixel centres, without being
/// stored.
void argmax(Stream& stream, ConstView logits, View labels);

}  // namespace unet::kernels
