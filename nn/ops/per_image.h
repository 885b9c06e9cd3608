#pragma once

#include "core/tensor.h"

namespace unet {

// The two ends of squeeze-and-excitation.

/// [N, H, W, C] to [N, 1, 1, C]. If x is a shard, every rank gets the means of the whole images, by
/// one collective in each direction.
Tensor mean_per_image(const Tensor& x);

/// x · factors, which are [N, 1, 1, C].
Tensor scale_per_image(const Tensor& x, const Tensor& factors);

}  // namespace unet
