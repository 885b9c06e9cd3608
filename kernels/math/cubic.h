#pragma once

#include "core/host_device.h"

namespace unet::kernels::math {

/// Keys's kernel with a = −½, which is Pillow's bicubic filter. It ends at ±2.
UNET_HOST_DEVICE float cubic(float distance) {
  const float x = distance < 0 ? -distance : distance;
  if (x < 1) return (1.5F * x - 2.5F) * x * x + 1;
  return x < 2 ? ((2.5F - 0.5F * x) * x - 4) * x + 2 : 0;
}

}  // namespace unet::kernels::math
