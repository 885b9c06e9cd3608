#pragma once

#include "core/tensor.h"

namespace unet {

/// x itself if it has that size already.
Tensor resize_nearest(const Tensor& x, Extent size);

}  // namespace unet
