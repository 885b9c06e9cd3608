#pragma once

#include "core/tensor.h"
#include "kernels/distance.h"

namespace unet {

/// factor · Σ |x − target|, or of the squares: fp32 [1]. The target is a constant. Given labels and
/// their count, it leaves out the ignored pixels and divides by the count.
Tensor distance(const Tensor& x, const Tensor& target, const kernels::Distance& how,
                const Tensor& labels = {}, const Tensor& count = {});

/// The sum of two losses.
Tensor add_losses(const Tensor& a, const Tensor& b);

}  // namespace unet
