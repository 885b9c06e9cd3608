#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"
#include "core/volume/plans.h"
#include "nn/metrics/confusion.h"

namespace unet {

/// Counts on the device what nnU-Net's pseudo Dice is made of, for each validation patch.
class PatchCounter {
 public:
  /// For each class or region, the background included: `hits` are the true positives, and the
  /// false ones and the false negatives are what `predictions` and `truths` have beyond them.
  using Counts = std::vector<ConfusionCounts::Decisions>;

  /// `patches` are those of a whole validation, over all ranks.
  PatchCounter(Context& context, const VolumeLabels& labels, int64_t patches);

  /// The finest head's logits and the labels, or this rank's slabs of them, of the patches from
  /// `first` on.
  void add(const Tensor& logits, const Tensor& labels, int64_t first);

  /// Of each patch, summed over the ranks, after which it starts afresh. One collective; waits for
  /// the device.
  std::vector<Counts> take();

 private:
  int64_t classes_;
  Tensor regions_;
  Tensor counts_;
};

}  // namespace unet
