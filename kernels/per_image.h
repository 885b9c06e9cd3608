#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// Between maps, [N, H, W, C], and tables with a value for each channel of each image, [N, 1, 1, C].

/// The sums over each image of x, or of x · other if that is present. The table is fp32.
void sum_per_image(Stream& stream, ConstView x, ConstView other, View table);

/// y = table · factor, at every pixel. The table is fp32.
void spread_per_image(Stream& stream, ConstView table, float factor, GradView y);

/// y = x · table. The table has the activations' type.
void scale_per_image(Stream& stream, ConstView x, ConstView table, GradView y);

}  // namespace unet::kernels
