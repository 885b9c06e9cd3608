#pragma once

#include <cstdint>

namespace unet {

// Labels are U8 tensors [N, H, W, 1] of class indices.

/// The label of a pixel that no loss and no metric counts.
inline constexpr uint8_t kIgnoredLabel = 255;
inline constexpr int64_t kMostClasses = 255;

}  // namespace unet
