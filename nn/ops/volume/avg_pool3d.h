#pragma once

#include "core/tensor.h"
#include "core/volume/volume.h"

namespace unet {

/// The means of boxes whose size is their stride, which must divide the volumes, and each slab.
Tensor avg_pool3d(const Tensor& x, Extent slice, const Index3& stride);

}  // namespace unet
