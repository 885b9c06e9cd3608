#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/packed_item.h"

namespace unet::kernels {

/// Applies each item's Augmentation in one resampling with mirrored borders: bilinear for the
/// image, and by the nearest pixel for its labels. The image is then lit, and normalised as by
/// resize_images. levels: fp32, from 0 to 1, in y's shape. Of `packed`, only the table is read. The
/// labels may be absent.
void augment(Stream& stream, ConstView packed, ConstView levels, ConstView labels,
             ConstView normalization, View y, View y_labels);

}  // namespace unet::kernels
