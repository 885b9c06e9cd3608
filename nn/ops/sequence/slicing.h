#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace unet {

/// Of [N, H, W, C]. A batch of sequences is [N, 1, T, C].
enum class Axis : uint8_t { kBatch, kHeight, kWidth, kChannels, kTime = kWidth };

/// A copy of `length` entries of one axis, from `start` on.
Tensor narrow(const Tensor& x, Axis axis, int64_t start, int64_t length);

/// Joins tensors that differ only in that axis.
Tensor cat(const std::vector<Tensor>& tensors, Axis axis);

}  // namespace unet
