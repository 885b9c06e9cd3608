#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Where one item of a batch lies in a buffer of bytes. Items differ in size, and a table of these
/// travels at the start of that buffer, so a batch is one copy and its launches never change.
struct PackedItem {
  struct Part {
    int64_t offset = 0;
    Extent extent;
  };

  Part image;  ///< H × W × bands bytes.
  Part mask;   ///< H × W labels.
};

/// Scales each image to y's size as Pillow's bilinear filter does: a triangle that widens with the
/// reduction, along rows and then columns, rounded to 8 bits after each. Then
/// y = (byte / 255 − mean) / deviation. normalization: fp32 [2, bands], means above deviations.
void resize_images(Stream& stream, ConstView packed, ConstView normalization, View y);

/// Scales each mask to the size of `labels`: position d reads ⌊(d + ½) · in / out⌋.
void resize_masks(Stream& stream, ConstView packed, View labels);

}  // namespace unet::kernels
