#pragma once

#include "core/image/labels.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// A pixel's class, or −1 if it is ignored.
UNET_HOST_DEVICE int64_t label_at(const ConstView& labels, int64_t pixel) {
  if (labels.dtype == DType::kI64) return labels.as<int64_t>()[pixel];
  const uint8_t label = labels.as<uint8_t>()[pixel];
  return label == kIgnoredLabel ? -1 : label;
}

/// 1 in the lane of that class, if it is in the pack that starts at `c`.
UNET_HOST_DEVICE Pack one_hot(int64_t label, int64_t c) {
  return where_equal(lane_numbers(), splat(static_cast<float>(label - c)), splat(1));
}

}  // namespace unet::kernels::math
