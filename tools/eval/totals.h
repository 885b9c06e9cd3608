#pragma once

#include <cmath>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "nn/metrics/metric.h"
#include "nn/objects/matching.h"
#include "tools/eval/threshold_curve.h"

namespace unet::tools {

/// What comparing one image with its truth shows, or several.
struct Findings {
  MetricState metric_state;
  std::vector<ObjectCounts> objects;  ///< By class, for masks.
  ThresholdCurve curve;
};

/// One image's row in a table of all.
struct ImageScores {
  std::string name;
  double loss = NAN;  ///< Cross-entropy; or for a restored image, its mean squared error.
  std::vector<double> metrics;
  ObjectCounts objects;
  std::vector<std::string> labels;  ///< A classifier's: the true one and the predicted one.
  ImageQuality quality;
};

/// Adds up the images that have been read to their end. Any thread may add.
class Totals {
 public:
  /// Each image is scored by `image_metrics`.
  Totals(int64_t classes, std::vector<Metric> image_metrics);

  /// `place` orders the images.
  void add(size_t place, ImageScores image, const Findings& findings);

  Findings findings() const;
  std::vector<ImageScores> images() const;

 private:
  std::vector<Metric> image_metrics_;
  std::mutex mutex_;
  Findings sum_;
  std::map<size_t, ImageScores> images_;
};

}  // namespace unet::tools
