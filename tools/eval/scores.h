#pragma once

#include <string>
#include <vector>
#include "core/image/class_list.h"
#include "nn/metrics/confusion.h"
#include "nn/metrics/metric.h"

namespace unet::tools {

/// An evaluation, in the forms that unet_eval gives it.
struct Scores {
  ClassList classes;
  std::vector<Metric> metrics;
  MetricState metric_state;
  size_t images = 0;
  std::vector<std::string> names;  ///< Of the metric state's images.

  std::vector<std::string> table() const;
  std::string json() const;
  /// A row for each true class: its scores, and then its pixels by predicted class. For restored
  /// images, a row for each of `names`.
  std::string csv() const;
};

/// More are not shown as a table.
inline constexpr int64_t kMaxClassesInMatrix = 60;

/// To four places, or a dash for NaN.
std::string format_score(double score);

}  // namespace unet::tools
