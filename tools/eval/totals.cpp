#include "tools/eval/totals.h"

#include <utility>

namespace unet::tools {

Totals::Totals(int64_t classes, std::vector<Metric> image_metrics)
    : image_metrics_(std::move(image_metrics)), sum_{{ConfusionCounts(classes)}} {}

void Totals::add(size_t place, ImageScores image, const Findings& findings) {
  const std::lock_guard lock(mutex_);
  sum_.metric_state.confusion += findings.metric_state.confusion;
  sum_.curve += findings.curve;
  sum_.objects.resize(findings.objects.size());
  for (size_t c = 0; c < findings.objects.size(); ++c) {
    sum_.objects[c] += findings.objects[c];
    image.objects += findings.objects[c];
  }
  for (const Metric& metric : image_metrics_)
    image.metrics.push_back(metric.score(findings.metric_state));
  images_.emplace(place, std::move(image));
}

Findings Totals::findings() const {
  Findings all = sum_;
  for (const auto& [place, image] : images_) {
    if (image.quality.values > 0) all.metric_state.images.push_back(image.quality);
  }
  return all;
}

std::vector<ImageScores> Totals::images() const {
  std::vector<ImageScores> all;
  all.reserve(images_.size());
  for (const auto& [place, image] : images_) all.push_back(image);
  return all;
}

}  // namespace unet::tools
