#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/tensor.h"
#include "core/volume/plans.h"

namespace unet {

/// nnU-Net's loss: at each head, the mean cross-entropy less the mean soft Dice, with sigmoids if
/// the classes are regions. The heads weigh 1, ½, ¼ and so on, scaled to add up to 1. A value is a
/// share of the whole batch's, so values and gradients add up over ranks, slabs and micro-batches.
///
///     const auto batch = loss.begin(labels, batch_size, micro_batches, forward);
///     for (const Interval patches : micro_batches) {
///       Tape tape(context);
///       const Tensor share = loss(forward(patches), batch, patches);
///       stepper.backward(tape, share, last);
///     }
///
/// All calls are collective, even on a rank or for a micro-batch that has no patches.
class DeepSupervisionLoss {
 public:
  /// Network::forward_all() of some of this rank's patches.
  using Forward = std::function<std::vector<Tensor>(Interval patches)>;

  /// What the loss must know of the whole batch.
  struct Batch {
    std::vector<Tensor> targets;  ///< The labels at each head's resolution.
    int64_t size = 0;
    Tensor counts;  ///< Of each head's voxels that are not ignored, if any can be.
    Tensor sums;    ///< Over the whole batch, if they were taken ahead.
  };

  DeepSupervisionLoss(Context& context, const VolumePlans& plans);

  /// labels: U8 [N, D, H * W, 1], all that this rank has of the batch, with kIgnoredLabel where
  /// they do not count. `batch_size` is over all ranks. If the plans have `batch_dice` and there
  /// are several micro-batches, this runs `forward` on each for the Dice's sums, so no tape may be
  /// open.
  Batch begin(const Tensor& labels, int64_t batch_size,
              std::span<const Interval> micro_batches = {}, const Forward& forward = {}) const;

  /// fp32 [1], for the heads of these patches of the batch's labels.
  Tensor operator()(std::span<const Tensor> heads, const Batch& batch, Interval patches) const;

  /// The same for heads that nothing else reads, in half the memory: it overwrites them with the
  /// gradient of `loss_scale` (fp32 [1]) times the loss, and seeds them with that.
  Tensor for_backward(std::span<const Tensor> heads, const Batch& batch, Interval patches,
                      const Tensor& loss_scale) const;

 private:
  /// Each head's share of the loss, and the loss's derivatives by its sums.
  struct Term {
    Tensor labels;
    Tensor value;
    Tensor slopes;
  };

  Tensor room_for_sums(int64_t groups, int64_t parts) const;
  void add_up(std::span<const Tensor> heads, const Batch& batch, Interval patches,
              const Tensor& sums, int64_t part) const;
  std::vector<Term> terms(std::span<const Tensor> heads, const Batch& batch,
                          Interval patches) const;

  Context& context_;
  Index3 patch_size_;
  std::vector<Index3> strides_;  // Of each head.
  int64_t classes_;
  bool batch_dice_;
  bool ignores_;
  Tensor regions_;  // See region_table().
};

/// fp32 [255, regions]: 1 where a label belongs to a region. Undefined if there are no regions.
Tensor region_table(Context& context, const VolumeLabels& labels);

}  // namespace unet
