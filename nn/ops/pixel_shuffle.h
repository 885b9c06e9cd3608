#pragma once

#include "core/tensor.h"

namespace unet {

/// [N, H, W, 4C] to [N, 2H, 2W, C]: each run of four channels becomes a 2×2 square.
Tensor pixel_shuffle(const Tensor& x);

}  // namespace unet
