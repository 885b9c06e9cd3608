#pragma once

#include "data/targets/targets.h"

namespace unet::data {

/// Segmentation: a mask for each image, whose labels follow the image's pixels in a packed batch.
class MaskTargets : public Targets {
 public:
  void find(const DataOptions& options, Dataset& dataset, const Notice& warn) const override;
  void scan_headers(Scanner& scanner) const override;
  void scan_contents(Scanner& scanner) const override;
  void place(const Packer& packer, const Request& request, Packer::Slot& slot) const override;
  void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const override;
  Tensor unpack_labels(const StagedBatch& staged) const override;
  Pictures pictures(const Dataset& dataset, const Item& item, const Batch& batch) const override;

 protected:
  /// scan_contents(), with these words of `--ignore`.
  static void scan_masks(Scanner& scanner, const std::vector<std::string>& ignore);
};

}  // namespace unet::data
