#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Counts the values that are infinite or NaN, by their lane. counts: fp32 [8].
void count_non_finite(Stream& stream, ConstView values, GradView counts);

}  // namespace unet::kernels
