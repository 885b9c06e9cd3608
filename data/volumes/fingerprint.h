#pragma once

#include <cstdint>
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

}  // namespace unet::data
