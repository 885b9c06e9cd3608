#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/window.h"

namespace unet::kernels {

/// The mean of the real pixels under each window; padding does not count.
void mean_pool(Stream& stream, const Window& window, ConstView x, View y);
void mean_pool_backward(Stream& stream, const Window& window, ConstView dy, GradView dx);

}  // namespace unet::kernels
