#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "data/patches/patch_loader.h"
#include "tests/support/array.h"
#include "tests/support/files.h"

namespace unet::test {

/// Plans for that patch, which is 2-D if it has one slice, and for the labels 0 to 2. They prepare
/// a case without changing it.
VolumePlans plain_plans(const Index3& patch, int64_t channels = 1);

/// The volume of value(z, y, x).
template <class T, class Function>
Volume<T> volume_of(const Index3& size, const Function& value) {
  Volume<T> volume(size);
  for (int64_t i = 0; i < voxels_in(size); ++i)
    volume.values[i] =
        static_cast<T>(value(i / size[2] / size[1], i / size[2] % size[1], i % size[2]));
  return volume;
}

/// Noise about 5, in which no voxel is 0.
Volume<float> noise_volume(const Index3& size, uint64_t seed);

/// A surveyed data set in files, with a cache of its own. Every case trains and validates.
struct PatchCases {
  explicit PatchCases(VolumePlans plans) : plans(std::move(plans)) {}

  /// No case may have a border of zeros, which would be cropped.
  void add(const std::vector<Volume<float>>& channels, const LabelVolume& labels);
  /// A new store on the same cache folder, as another run would have.
  data::CaseStore& open(std::optional<int64_t> budget = int64_t{1} << 30);

  TempFolder folder;
  VolumePlans plans;
  data::VolumeDataset dataset;
  std::unique_ptr<data::Cache> cache;
  std::unique_ptr<data::CaseStore> store;
};

struct LoadedPatches {
  Array images;
  Array labels;
};

LoadedPatches load_patches(Context& context, data::CaseStore& store,
                           const std::vector<data::PatchRequest>& requests,
                           std::shared_ptr<const RowPartition> partition = {});

}  // namespace unet::test
