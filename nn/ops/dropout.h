#pragma once

#include "core/tensor.h"
#include "kernels/dropout.h"

namespace unet {

/// In evaluation it is x itself. seeds: I64 [N], one for each image, so that what an image loses
/// depends neither on the rank that has it nor on how often the pass is run.
Tensor dropout(const Tensor& x, const Tensor& seeds, const kernels::Dropout& how);

}  // namespace unet
