#pragma once

#include "core/tensor.h"

namespace unet {

/// a's channels, then b's.
Tensor concat(const Tensor& a, const Tensor& b);

}  // namespace unet
