#pragma once

#include <memory>

#include "core/tensor.h"
#include "core/volume/volume.h"

namespace unet::data {

/// A batch on the device as the crops that its patches are made of, with their augmentations. Both
/// functions queue launches that depend on these fields alone, so a graph of them serves every
/// batch that is sent to the same place. With a partition they give this rank's slab.
struct StagedPatches {
  Tensor packed;  ///< See kernels/volume/packed_patch.h.
  int64_t count = 0;
  Index3 size{};
  int64_t channels = 1;
  std::shared_ptr<const RowPartition> partition;  ///< Of the depth; null if they are made whole.
  bool augments = false;                          ///< Whether any patch's intensities may be.

  /// Of all the patches: U8 [N, D, H * W, 1]. They are the masks' numbers, but the ignore label is
  /// kIgnoredLabel, and what lies outside the scan is background.
  Tensor labels() const;
  /// Of some: [n, D, H * W, C], in the activations' type.
  Tensor images(Interval patches) const;
};

}  // namespace unet::data
