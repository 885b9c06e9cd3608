#pragma once

#include <cstdint>

#include "core/random.h"
#include "data/patches/patch_augmentation.h"
#include "data/volumes/volume_dataset.h"

namespace unet::data {

class StoredCase;

/// What the loader is to make of a case.
struct PatchRequest {
  enum class Place : uint8_t {
    kAnywhere,    ///< With an ignore label, around a voxel that does not have it.
    kForeground,  ///< Around a random voxel of a random one of the classes that the case has.
    kMiddle,
  };

  int64_t case_index = 0;  ///< In VolumeDataset::cases.
  Place place = Place::kMiddle;
  Random random{0};  ///< Decides just where.
  Index3 crop{};     ///< See crop_size().
  PatchDraw draw;

  /// The middle of a case, as it is.
  static PatchRequest middle(const VolumePlans& plans, int64_t case_index);

  /// Where the crop lies in the prepared case, which it may overhang.
  Box crop_in(const StoredCase& stored, const Index3& patch_size) const;
};

/// Which patches make up each batch, as nnU-Net draws them. A patch is a function of the seed, the
/// step and its place in the whole batch, so it does not depend on the ranks or on where a run was
/// resumed. It refers to the data set and the plans.
class PatchSampler {
 public:
  struct Options {
    int64_t batch_size = 2;  ///< Over all ranks.
    uint64_t seed = 0;
    /// Without it, cases come in the order of their names, and each patch is its case's middle.
    bool shuffle = true;
    PatchAugmentations augmentations = PatchAugmentations::all();
  };

  PatchSampler(const VolumeDataset& dataset, const VolumePlans& plans, const Options& options)
      : dataset_(dataset), plans_(plans), options_(options) {}

  /// `step` is counted from the start of the run, through all epochs.
  PatchRequest training(int64_t step, int64_t place) const;
  /// Of the validation cases, not augmented, and the same in every epoch. `sample` is counted
  /// through full batches.
  PatchRequest validation(int64_t sample) const;

 private:
  PatchRequest draw(const std::vector<int64_t>& cases, int64_t sample, const Random& random,
                    const PatchAugmentations& augmentations) const;

  const VolumeDataset& dataset_;
  const VolumePlans& plans_;
  Options options_;
};

}  // namespace unet::data
