#pragma once

#include <memory>
#include "core/tensor.h"
#include "data/dataset.h"
#include "kernels/packed_item.h"

namespace unet::data {

struct Batch {
  Tensor images;   ///< Normalised, in the activations' type.
  Tensor labels;   ///< Beside targets, they only say which pixels count.
  Tensor targets;  ///< Like the images, if those are to be restored; or the class bits.
  Tensor seeds;    ///< I64 [N], if the images are to be classified.
};

/// A batch on the device as whole levels, a quarter of the size of its 16-bit images. Those are
/// made of it a few at a time: resized, augmented and normalised, and only this rank's shard of
/// them. The labels are made at once, since a mean over pixels needs their count first.
class StagedBatch {
 public:
  struct Contents {
    Tensor packed;  ///< As a Packer lays it out.
    Tensor normalization;
    Shape shape;                                    ///< Of all its images, whole.
    std::shared_ptr<const RowPartition> partition;  ///< Null if they are to be made whole.
    bool augments = false;
  };

  StagedBatch(const Dataset& dataset, Contents contents);

  int64_t size() const { return contents_.shape.n; }
  const Tensor& labels() const { return labels_; }
  Batch part(Interval images) const;
  Batch all() const { return part({0, size()}); }

  // For the Targets.
  const Dataset& dataset() const { return dataset_; }
  Context& context() const { return context_; }
  bool augments() const { return contents_.augments; }
  /// The packed bytes, from the table of the inputs or from the Targets' header on.
  ConstView inputs() const { return contents_.packed.view(); }
  ConstView header() const;
  /// Each of the items in a table, which lies at the start of `packed`.
  using LabelKernel = void (*)(Stream&, ConstView packed, View labels, const kernels::BatchPart&);
  Tensor make_labels(ConstView packed, LabelKernel kernel) const;
  Tensor make_images(ConstView packed, Interval images, int64_t scale) const;
  Tensor make_class_bits(Interval images, int64_t bytes) const;

 private:
  /// An unwritten shard of so many images.
  Tensor shard(int64_t images, int64_t channels, DType dtype) const;
  kernels::BatchPart place_of(const Tensor& shard, int64_t first_item) const;

  const Dataset& dataset_;
  Contents contents_;
  Context& context_;
  Tensor labels_;
};

}  // namespace unet::data
