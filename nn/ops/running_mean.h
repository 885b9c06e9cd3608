#pragma once

#include "core/tensor.h"

namespace unet {

/// The mean of `count` tensors, in fp32: the last is x, and the others have the mean `before`. It
/// has no gradient.
Tensor running_mean(const Tensor& x, const Tensor& before, int64_t count);

}  // namespace unet
