// 3×3×3 convolution of stride 1 by Winograd's F(4×4×4, 3×3×3): a tile of 64 results is 216 products
// over the channels, an eighth of the direct count. Views are [N, D, H * W, C], and `front` is the
// input's padding along the depth.
#pragma once

#include "core/device.h"
#include "kernels/bias.h"
#include "kernels/cpu/filter.h"

namespace unet::kernels::cpu {

/// The forward pass, or with a backward filter the input's gradient.
void winograd3d_convolve(Device& device, Extent slice, int64_t front, ConstView input,
                         const Filter& filter, const Epilogue& epilogue, View output);

/// Leaves dw's rows of padding alone.
void winograd3d_weight_grad(Device& device, Extent slice, int64_t front, ConstView x, ConstView dy,
                            GradView dw);

}  // namespace unet::kernels::cpu
