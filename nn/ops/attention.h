#pragma once

#include <cstdint>
#include "core/tensor.h"

namespace unet {

/// Within each image, y[j] = Σ softmax over i of (query[i] · key[j]) × value[i], as in fastai. It
/// takes `block` pixels of y at a time (0: by the size), and the backward pass works their shares
/// out again, so memory grows with the pixels and not with their square.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, int64_t block = 0);

/// gain · x + addend. gain: fp32 [1].
Tensor gated_sum(const Tensor& x, const Tensor& gain, const Tensor& addend);

}  // namespace unet
