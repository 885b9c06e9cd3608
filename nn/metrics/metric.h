#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <array>
#include "core/class_list.h"
#include "nn/metrics/confusion.h"

namespace unet {

/// A score of a whole validation set. It is NaN if the set has no pixel that it could be about.
struct Metric {
  std::string name;
  std::function<double(const ConfusionMatrix&)> score;
};

/// `accuracy`, `error_rate`, `foreground_acc` (over pixels whose class is not 0), `iou:CLASS`, or
/// `dice` and `jaccard`: means over the classes, without those that are ignored and those neither
/// present nor predicted. Throws InputError for any other name.
Metric metric_named(const std::string& name, const ClassList& classes);

/// The part of that check which needs no data.
void check_metric_name(const std::string& name);

/// Each is NaN if it would be a share of no pixels.
struct ClassScores {
  static constexpr std::array<std::string_view, 4> kNames{"dice", "iou", "precision", "recall"};
  std::array<double, kNames.size()> values;

  double iou() const { return values[1]; }
};

ClassScores class_scores(const ConfusionMatrix& matrix, int64_t c);

}  // namespace unet
