#pragma once

#include <string>
#include <vector>
#include "core/image/class_list.h"
#include "nn/metrics/confusion.h"
#include "nn/metrics/metric.h"
#include "tools/eval/totals.h"

namespace unet::tools {

/// An evaluation, in the forms that unet_eval gives it.
struct Scores : Findings {
  ClassList classes;
  bool has_boundary = false;  ///< The last class is that, and is in no mask.
  bool has_background = false;
  std::vector<Metric> metrics;
  std::vector<ImageScores> images;

  std::vector<std::string> table() const;
  std::string json() const;
  /// A row for each true class: its scores, and then its pixels by predicted class. For restored
  /// images, a row for each image.
  std::string csv() const;
  /// A row for each image, the highest loss first.
  std::string per_image_csv() const;

 private:
  int64_t shown_classes() const { return std::ssize(classes) - int{has_boundary}; }
  std::vector<int64_t> row_of(int64_t c) const;
  bool has_objects(int64_t c) const;
  ObjectCounts all_objects() const;
  std::vector<std::string> object_table(size_t width) const;
};

/// More are not shown as a table.
inline constexpr int64_t kMaxClassesInMatrix = 60;

/// To four places, or a dash for NaN.
std::string format_score(double score);

}  // namespace unet::tools
