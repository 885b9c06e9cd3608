#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "data/cache/cache.h"
#include "data/volumes/cases.h"
#include "data/volumes/fingerprint.h"
#include "data/volumes/volume_file.h"

namespace unet::data {

/// For each number that a mask may hold, its voxels.
using LabelCounts = std::array<int64_t, 256>;

LabelCounts count_labels(const LabelVolume& mask);

/// The scan's header. Throws InputError unless all its files and its mask share a grid.
VolumeHeader read_case_header(const VolumeCase& one);

/// What reading all of one case shows.
struct CaseSurvey {
  uint32_t checksum = 0;
  Box crop;
  LabelCounts counts{};
  std::vector<ForegroundIntensities> channels;
};

/// A large case's survey is kept in the cache, so that later runs need not decompress it.
CaseSurvey survey_case(const VolumeCase& one, const VolumeHeader& header, int64_t max_samples,
                       Cache& cache);

}  // namespace unet::data
