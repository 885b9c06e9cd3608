// nnU-Net's ExperimentPlanner, which chooses spacing, patch, network and batch from a fingerprint.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/volume/plans.h"
#include "data/volumes/volume_dataset.h"

namespace unet::data {

struct PlannerOptions {
  std::string configuration = "3d_fullres";  ///< Or "2d".
  /// In place of the planner's, in the plans' order of axes; in 2-D, 1 along the first. The network
  /// is made to suit it, and it is rounded up to a multiple of that network's total stride.
  std::optional<Index3> patch_size;
};

/// Of a data set that has been surveyed. Throws InputError for another configuration, for
/// 3d_fullres on single slices, and for a patch too small for two stages.
VolumePlans plan_experiment(const VolumeDataset& dataset, const PlannerOptions& options = {});

/// A row of the summary, such as {"patch", "40x56x40 voxels, ..."}.
struct PlanLine {
  std::string subject;
  std::string text;
};

/// What was chosen, and why: spacing, intensities, patch and network.
std::vector<PlanLine> explain_plans(const VolumePlans& plans);

}  // namespace unet::data
