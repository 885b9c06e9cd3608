#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/packed_item.h"

namespace unet::kernels {

/// Applies each item's Augmentation in one bilinear resampling with mirrored borders. The image is
/// then lit, and normalised as by resize_images.
///
/// `levels` are y's images before that, whole, in fp32 from 0 to 1. If they are smaller they are
/// upscaled on the way; if they are absent they are resized from `packed` on the way. Either takes
/// four times the arithmetic, and spares a shard the memory of a whole image.
void augment(Stream& stream, ConstView packed, ConstView levels, ConstView normalization, View y,
             const BatchPart& part = {});

/// resize_masks with the same movement, by the nearest pixel.
void augment_masks(Stream& stream, ConstView packed, View labels, const BatchPart& part = {});

/// The same for the class bits, whose bytes follow an item's labels as planes.
void augment_class_bits(Stream& stream, ConstView packed, View bits, const BatchPart& part = {});

}  // namespace unet::kernels
