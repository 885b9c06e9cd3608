#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/volume/plans.h"

namespace unet::data {

/// What nnU-Net plans by. Axes are in the files' order.
struct Fingerprint {
  struct Case {
    Index3 size{};
    Box crop;  ///< See nonzero_box().
    Spacing spacing{1, 1, 1};
  };

  std::vector<Case> cases;
  std::vector<IntensityStats> channels;  ///< Each case with foreground weighs the same.
};

/// One channel of one case, where its mask is not background.
struct ForegroundIntensities {
  double mean = 0;
  double variance = 0;
  float min = 0;
  float max = 0;
  std::vector<float>
      samples;  ///< All of the voxels, or some from all over. Empty if there are none.
};

/// The most samples that each of so many cases keeps of a channel.
int64_t samples_per_case(int64_t cases);

ForegroundIntensities foreground_intensities(const Volume<float>& channel, const LabelVolume& mask,
                                             int64_t max_samples);

/// Where nnU-Net draws as many voxels from each case, this weighs them, which gives the same
/// figures without the noise of the draw.
IntensityStats pooled_stats(std::span<const ForegroundIntensities> cases);

}  // namespace unet::data
