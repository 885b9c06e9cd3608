#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// A scalar is fp32 [1].

/// out = factor · Σ sums / count. `sums` and `count` are fp64. A count that is absent or 0 is 1.
void total(Stream& stream, ConstView sums, float factor, ConstView count, GradView out);

/// y = gain · x + addend. `gain` is a scalar, and the addend may be absent.
void scale(Stream& stream, ConstView gain, ConstView x, ConstView addend, GradView y);

/// out = Σ a · b, over all elements.
void dot(Stream& stream, ConstView a, ConstView b, GradView out);

}  // namespace unet::kernels
