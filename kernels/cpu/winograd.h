// 3×3 convolution of stride 1 by Winograd's F(4×4, 3×3). In the transformed domain a tile of 4×4
// results is 36 independent products over the channels, a quarter of the direct count.
#pragma once

#include "core/device.h"
#include "kernels/conv.h"
#include "kernels/cpu/filter.h"
#include "kernels/cpu/winograd_transforms.h"

namespace unet::kernels::cpu {

/// The channels of a filter that are transformed at a time. A split must be a multiple of it.
inline constexpr int64_t kFilterDepth = 32;

/// The forward pass, or with a backward filter the input's gradient.
void winograd_convolve(Device& device, const Padding& padding, const Source& input,
                       const Filter& filter, const Target& output);

/// Leaves dw's rows of padding alone.
void winograd_weight_grad(Device& device, const Padding& padding, const Source& x, ConstView dy,
                          GradView dw);

}  // namespace unet::kernels::cpu
