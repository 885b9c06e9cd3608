#pragma once

#include <span>

#include "data/dataset.h"
#include "data/load/augmentation.h"
#include "data/load/packer.h"
#include "data/load/staged_batch.h"
#include "data/scan/scanner.h"

namespace unet::data {

/// What a task's images are paired with, on its way from files to the device. The methods are in
/// the order of that way.
class Targets {
 public:
  virtual ~Targets() = default;

  /// Fills in `train`, and `valid` if that has a folder; and the codes, if anything names classes.
  virtual void find(const DataOptions& options, Dataset& dataset, const Notice& warn) const = 0;

  /// Once each slice of a stack is an item.
  virtual void complete(const DataOptions& /*options*/, Dataset& /*dataset*/,
                        const Notice& /*warn*/) const {}

  /// Reads the headers of all files, and settles each item's extent.
  virtual void scan_headers(Scanner& scanner) const = 0;
  /// Once the images have been decoded, does the same for other files, and counts the classes.
  virtual void scan_contents(Scanner& /*scanner*/) const {}

  virtual ResizeMode default_resize(bool /*images_exceed_size*/) const {
    return ResizeMode::kSquish;
  }
  /// Those of fastai's aug_transforms().
  virtual AugmentationSet default_augmentations() const {
    AugmentationSet kinds = AugmentationSet::all();
    kinds.remove(AugmentationKind::kDihedral);
    return kinds;
  }

  /// Its bytes for each item in a packed batch's header, after the table of the inputs.
  virtual int64_t header_bytes() const { return 0; }
  /// Makes room for an item's target after its input, which has been placed.
  virtual void place(const Packer& /*packer*/, const Request& /*request*/,
                     Packer::Slot& /*slot*/) const {}
  /// Writes the input's pixels, the target, and its part of the header. Any thread may call.
  virtual void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const = 0;

  /// On the device: the labels of the whole batch, and then all else for some of its images.
  virtual Tensor unpack_labels(const StagedBatch& staged) const = 0;
  virtual void unpack(const StagedBatch& /*staged*/, Interval /*images*/, Batch& /*batch*/) const {}

  /// The target of a batch of one item, in 8 bits, to be looked at. Each picture has a folder of
  /// its own, unless it is the only one.
  using Pictures = std::vector<std::pair<std::filesystem::path, Raster>>;
  virtual Pictures pictures(const Dataset& dataset, const Item& item, const Batch& batch) const = 0;
};

const Targets& mask_targets();
const Targets& multilabel_targets();
const Targets& instance_targets();
const Targets& image_targets();
const Targets& label_targets();

const Targets& targets_of(TaskKind task);

}  // namespace unet::data
