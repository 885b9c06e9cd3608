// Cross-entropy less soft Dice, at one head.
#pragma once

#include <cstdint>

#include "core/stream.h"
#include "core/view.h"
#include "core/volume/volume.h"

namespace unet::kernels {

/// small: U8 [N, D, H * W, 1] of `labels`, whose slices are `width` wide, over `stride`. A voxel
/// takes the label under its centre, as with PyTorch's "nearest-exact".
void shrink_labels(Stream& stream, ConstView labels, int64_t width, const Index3& stride,
                   View small);

struct ScoredPatches {
  ConstView logits;
  ConstView labels;
  /// fp32 [255, C]: 1 where a label belongs to a region, each of which has a sigmoid. Absent for a
  /// softmax over labels.
  ConstView regions;
};

/// Each *group* of patches has a Dice of its own: there is one of them all, or one of each. The
/// rows are Σ p · y, Σ p + y and Σ cross-entropy, and their columns the classes of each group.
constexpr Shape loss_sums_shape(int64_t groups, int64_t classes) {
  return Shape::matrix(3, groups * padded(classes));
}

/// sums: fp64.
void loss_sums(Stream& stream, const ScoredPatches& patches, View sums);

/// The loss is entropy · Σ cross-entropy / count − dice · Σ Dice, over all groups and the classes
/// from `first_class` on.
struct LossFactors {
  int64_t classes = 0;
  int64_t first_class = 0;  ///< The cross-entropy has the others too.
  double entropy = 1;
  double dice = 1;
  double share = 1;  ///< On the value alone, where others work out the same one.
};

/// sums: the sum over their H. count: fp64, and taken as 1 if it is absent or 0. loss: fp32 [1].
/// slopes: fp32, of loss_sums_shape(), the derivatives by the sums.
void loss_of_sums(Stream& stream, ConstView sums, ConstView count, const LossFactors& factors,
                  View loss, View slopes);

/// dloss: fp32 [1]. `dlogits` may be the logits' own memory.
void loss_backward(Stream& stream, const ScoredPatches& patches, ConstView slopes, ConstView dloss,
                   GradView dlogits);

/// counts: fp64 [N, 1, 4, padded classes]. Its rows are the voxels that are true and predicted,
/// true, predicted, and not ignored.
void count_decisions(Stream& stream, const ScoredPatches& patches, View counts);

}  // namespace unet::kernels
