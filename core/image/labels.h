#pragma once

#include <cstdint>

namespace unet {

// Labels are U8 tensors [N, H, W, 1] of class indices. Where a whole image has one, they are I64
// [N, 1, 1, 1], so that there can be any number of classes.
//
// Where classes may overlap, the labels only say which pixels count. Beside them are the class
// bits: U8 [N, H, W, ⌈classes / 8⌉], in which class c is bit c % 8 of byte c / 8.

/// The label of a pixel that no loss and no metric counts.
inline constexpr uint8_t kIgnoredLabel = 255;
inline constexpr int64_t kMaxClasses = 255;
/// Where a whole image has one. A metric of the user's own then gets a matrix of 800 MB.
inline constexpr int64_t kMaxImageClasses = 10'000;

}  // namespace unet
