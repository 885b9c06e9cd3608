#include "tools/eval/threshold_curve.h"

#include <algorithm>
#include <numeric>

namespace unet::tools {

ThresholdCurve& ThresholdCurve::operator+=(const ThresholdCurve& other) {
  std::ranges::transform(predicted_, other.predicted_, predicted_.begin(), std::plus());
  std::ranges::transform(hits_, other.hits_, hits_.begin(), std::plus());
  truths_ += other.truths_;
  return *this;
}

ThresholdCurve::Point ThresholdCurve::at(int step) const {
  const auto hits = static_cast<double>(std::reduce(hits_.begin() + step, hits_.end()));
  const auto predicted =
      static_cast<double>(std::reduce(predicted_.begin() + step, predicted_.end()));
  const auto truths = static_cast<double>(truths_);
  return {static_cast<double>(step) / kSteps, hits / predicted, hits / truths,
          2 * hits / (predicted + truths)};
}

ThresholdCurve::Point ThresholdCurve::best() const {
  Point best = at(kSteps / 2);
  for (int distance = 1; distance < kSteps / 2; ++distance) {
    for (const int step : {kSteps / 2 - distance, kSteps / 2 + distance}) {
      if (const Point point = at(step); point.f1 > best.f1) best = point;
    }
  }
  return best;
}

}  // namespace unet::tools
