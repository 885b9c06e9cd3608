#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Enlarges fp32 levels to y's size, a whole multiple of theirs, as Pillow's bicubic filter does,
/// and clips them to [0, 1]. They are then normalised as by resize_images. y may hold only the rows
/// from `top` on.
void upscale(Stream& stream, ConstView levels, ConstView normalization, View y, int64_t top = 0);

}  // namespace unet::kernels
