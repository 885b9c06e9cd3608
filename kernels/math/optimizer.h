#pragma once

#include <cmath>

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// What the gradients are multiplied by: it undoes the loss scale, and clips them as PyTorch does.
UNET_HOST_DEVICE float gradient_factor(const ConstView& loss_scale, const ConstView& squared_norm,
                                       double max_norm) {
  const float unscale = 1 / *loss_scale.as<float>();
  if (max_norm == 0) return unscale;
  const double norm = std::sqrt(*squared_norm.as<float>()) * unscale;
  return unscale * static_cast<float>(std::fmin(max_norm / (norm + 1e-6), 1.0));
}

}  // namespace unet::kernels::math
