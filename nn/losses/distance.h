#pragma once

#include "core/tensor.h"
#include "kernels/distance.h"

namespace unet {

/// factor · Σ |x − target|, or of the squares: fp32 [1]. The target is a constant. Given labels and
/// their count, it leaves out the ignored pixels and divides by the count.
Tensor distance(const Tensor& x, const Tensor& target, const kernels::Distance& how,
                const Tensor& labels = {}, const Tensor& count = {});

/// factor · Σ (a − b)², with a gradient for both: fp32 [1]. An undefined `b` stands for zeros.
Tensor squared_error(const Tensor& a, const Tensor& b, float factor);

/// The sum of two losses.
Tensor add_losses(const Tensor& a, const Tensor& b);

}  // namespace unet
