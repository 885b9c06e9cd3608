#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/packed_item.h"

namespace unet::kernels {

/// Scales each item's window to y's size as Pillow's bilinear filter does: a triangle that widens
/// with the reduction, along rows and then columns, rounded to whole levels after each. Then y =
/// (level − mean) / deviation. normalization: fp32 [2, bands], means above deviations; if it is
/// absent, y is the level, from 0 to 1.
void resize_images(Stream& stream, ConstView packed, ConstView normalization, View y,
                   const BatchPart& part = {});

/// The same for the masks, by the nearest pixel.
void resize_masks(Stream& stream, ConstView packed, View labels, const BatchPart& part = {});

}  // namespace unet::kernels
