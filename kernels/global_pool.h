#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Each channel's maximum over an image, and then each one's mean. x: [N, H, W, C], with C a
/// multiple of 8; y: [N, 1, 1, 2C]. `winners`, if present, gets the first place of each maximum:
/// fp32 [N, 1, 1, C].
void global_pool(Stream& stream, ConstView x, View y, View winners);
void global_pool_backward(Stream& stream, ConstView winners, ConstView dy, GradView dx);

}  // namespace unet::kernels
