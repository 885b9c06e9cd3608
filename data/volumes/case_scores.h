// Dice on whole cases, as nnU-Net reports it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/volume/plans.h"

namespace unet::data {

/// Of one label or region in one case, without the voxels that have the ignore label.
struct ClassOverlap {
  int64_t both = 0;
  int64_t predicted = 0;
  int64_t actual = 0;

  // NaN if it is in neither mask.
  double dice() const;
  double iou() const;
};

/// The labels but for the background, or the regions.
std::span<const VolumeLabels::Class> scored_classes(const VolumeLabels& labels);

/// One for each of scored_classes(). The masks have one size.
using CaseScores = std::vector<ClassOverlap>;
CaseScores score_case(const VolumeLabels& labels, const LabelVolume& predicted,
                      const LabelVolume& actual);

struct MeanScores {
  std::vector<double> classes;  ///< Over the cases where it is not NaN; NaN if there are none.
  double mean = 0;              ///< Over the classes where that is not NaN.
};

MeanScores mean_over_cases(std::span<const CaseScores> cases,
                           double (ClassOverlap::*score)() const = &ClassOverlap::dice);

}  // namespace unet::data
