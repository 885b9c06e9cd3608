#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/window.h"

namespace unet::kernels {

/// The largest window whose positions can be numbered in a byte.
inline constexpr int64_t kMaxPoolSize = 15;

/// Padding never wins, NaN always does, and a tie goes to the first position, row by row.
/// `winners`, if present, gets each maximum's place in its window: U8, y's shape with padded
/// channels.
void max_pool(Stream& stream, const Window& window, ConstView x, View y, View winners);

/// Each input pixel gathers from the windows that cover it, so there are no atomics.
void max_pool_backward(Stream& stream, const Window& window, ConstView winners, ConstView dy,
                       GradView dx);

}  // namespace unet::kernels
