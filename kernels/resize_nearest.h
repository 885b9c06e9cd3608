#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// PyTorch's nearest neighbour: row d reads row min(⌊d · s⌋, in − 1), with s = in / out and the
/// product both rounded to fp32. That rounding shows in images of over 3,000 rows.
void resize_nearest(Stream& stream, ConstView x, View y);

void resize_nearest_backward(Stream& stream, ConstView dy, GradView dx);

}  // namespace unet::kernels
