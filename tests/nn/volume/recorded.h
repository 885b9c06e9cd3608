// The cases that tests/peers/nnunet.py has recorded from nnU-Net.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>
#include <vector>

#include "data/volumes/volume_file.h"

namespace unet::test {

struct RecordedCase {
  explicit RecordedCase(const char* name)
      : folder(std::filesystem::canonical("/proc/self/exe").parent_path() / "nnunet" / name) {}

  std::filesystem::path results() const { return folder / "results"; }
  Scan scan() const {
    std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder / "scan"),
                                             {});
    std::ranges::sort(files);
    return data::read_scan(files);
  }

  /// The share of voxels that are as in nnU-Net's mask, which is of all mirrorings.
  double agreement(const LabelVolume& labels) const {
    const LabelVolume want = data::read_mask(folder / "mask.nii.gz");
    if (labels.size != want.size) return 0;
    return std::inner_product(want.values.begin(), want.values.end(), labels.values.begin(), 0.0,
                              std::plus(), std::equal_to()) /
           static_cast<double>(want.values.size());
  }

  std::filesystem::path folder;
};

}  // namespace unet::test
