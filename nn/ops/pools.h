#pragma once

#include "core/tensor.h"
#include "kernels/window.h"

namespace unet {

/// The mean of the real pixels under each window.
Tensor mean_pool(const Tensor& x, const kernels::Window& window);

/// The mean of each pixel and its neighbours above and to the left, where it has them.
inline Tensor blur(const Tensor& x) { return mean_pool(x, {2, 1, {.top = 1, .left = 1}}); }

/// The mean of each 2×2 square, or of what an odd edge leaves of it.
inline Tensor halve(const Tensor& x) { return mean_pool(x, {2, 2, {.bottom = 1, .right = 1}}); }

/// [N, H, W, C] to [N, 1, 1, 2C]: each channel's maximum, and then each one's mean.
Tensor global_pool(const Tensor& x);

}  // namespace unet
