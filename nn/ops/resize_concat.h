#pragma once

#include "core/tensor.h"

namespace unet {

/// concat(resize_like(x, skip), skip). Where it can, it never stores the enlarged map by itself.
Tensor resize_concat(const Tensor& x, const Tensor& skip);

}  // namespace unet
