#pragma once

#include "core/tensor.h"

namespace unet {

/// The rows of `weight` that `ids` name. ids: I64 [N, H, W, 1]; weight: [padded(rows), 1, 1, C].
/// The row `padding_idx` gets no gradient. An id outside the rows gives NaN, since a step cannot
/// wait for the device to tell.
Tensor embedding(const Tensor& ids, const Tensor& weight, int64_t rows, int64_t padding_idx = -1);

}  // namespace unet
