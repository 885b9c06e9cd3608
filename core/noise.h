#pragma once

#include "core/tensor.h"

namespace unet {

/// Fills a floating-point tensor, padding included, with normal values that bf16 and fp16 both hold
/// exactly: the deviation is rounded down to a power of two. They repeat after some 500,000, so the
/// largest tensor takes only a few copies.
void fill_with_noise(const Tensor& tensor, uint64_t seed, float deviation = 1);

}  // namespace unet
