#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/volumes/case_scores.h"

namespace unet::tools {

struct ScoredCase {
  std::string name;
  double voxel_millilitres = 0;
  data::CaseScores classes;
};

/// A score of some cases: the mean over them, and then over the classes.
struct VolumeMetric {
  std::string name;
  std::function<double(std::span<const data::CaseScores>)> score;
};

/// Of `dice`, `jaccard` and `iou:CLASS`; by default the first two. Throws InputError for others.
std::vector<VolumeMetric> volume_metrics(const std::optional<std::vector<std::string>>& names,
                                         const VolumeLabels& labels);

/// An evaluation of volumes, in the forms that unet_eval gives it.
struct VolumeScores {
  VolumeLabels labels;
  std::vector<VolumeMetric> metrics;
  std::vector<ScoredCase> cases;

  std::vector<std::string> table() const;
  std::string json() const;
  /// A row for each class.
  std::string csv() const;
  /// A row for each case, the lowest Dice first.
  std::string per_case_csv() const;
  /// The classes that some mask has and no prediction does.
  std::vector<std::string> never_predicted() const;
};

}  // namespace unet::tools
