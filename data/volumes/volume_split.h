#pragma once

#include <cstdint>
#include <vector>

#include "core/notice.h"
#include "data/volumes/volume_dataset.h"

namespace unet::data {

inline constexpr int64_t kNnUNetFolds = 5;

/// For each of `count` cases, in the order of their names, the fold that it validates in nnU-Net.
std::vector<int64_t> nnunet_folds(int64_t count, int64_t folds = kNnUNetFolds);

/// Chooses `dataset.train` and `dataset.valid` as find_volume_dataset() says. They come in as the
/// folders have them.
void split_cases(const DataOptions& options, bool by_share, uint64_t seed, VolumeDataset& dataset,
                 const Notice& warn);

}  // namespace unet::data
