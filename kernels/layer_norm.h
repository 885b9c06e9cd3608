#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// Normalises each pixel over its channels.

inline constexpr double kLayerNormEpsilon = 1e-6;  // timm's.

/// Each pixel's mean and 1 / deviation, side by side, in fp32.
constexpr Shape pixel_statistics_shape(const Shape& x) { return Shape::vector(2 * x.pixels()); }

/// weight, bias: fp32 [C]. Also writes the statistics.
void layer_norm(Stream& stream, ConstView x, ConstView weight, ConstView bias, View statistics,
                View y);

struct LayerNormGrads {
  GradView x, weight, bias;
};

void layer_norm_backward(Stream& stream, ConstView x, ConstView weight, ConstView statistics,
                         ConstView dy, const LayerNormGrads& grads);

}  // namespace unet::kernels
