// From the bytes that packed_patch.h describes to what the network gets.
#pragma once

#include <cstdint>

#include "core/stream.h"
#include "core/view.h"
#include "core/volume/volume.h"

namespace unet::kernels {

/// Where a kernel's result lies in the batch.
struct PatchPart {
  Index3 size{};  ///< Of a whole patch.
  int64_t channels = 1;
  int64_t first_patch = 0;
  int64_t first_slice = 0;
};

/// labels: U8 [n, slices, H * W, 1]. A voxel takes the label that has the most weight among the
/// eight around its source.
void patch_labels(Stream& stream, ConstView packed, const PatchPart& part, View labels);

/// images: [n, slices, H * W, C]. Without `intensities`, no channel may have any step. With it, the
/// steps run on whole patches in fp32, since they need their statistics; a launch returns at once
/// for the channels that do not have its step.
void patch_images(Stream& stream, ConstView packed, const PatchPart& part, bool intensities,
                  View images);

}  // namespace unet::kernels
