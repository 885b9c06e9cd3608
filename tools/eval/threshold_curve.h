#pragma once

#include <array>
#include <cstdint>

#include "core/image/decision.h"

namespace unet::tools {

/// Precision and recall over the pixels of all classes but the background, at each --threshold from
/// 0.01 to 0.99.
class ThresholdCurve {
 public:
  static constexpr int kSteps = 100;

  struct Point {
    double threshold = 0;
    double precision = 0;
    double recall = 0;
    double f1 = 0;
  };

  /// `truth` is the pixel's class, or −1 for the background.
  void add(Decision decision, int truth) {
    const int step = decision.probability * kSteps / (UINT16_MAX + 1);
    ++predicted_[step];
    hits_[step] += int{decision.label == truth};
    truths_ += int{truth >= 0};
  }
  ThresholdCurve& operator+=(const ThresholdCurve& other);

  /// No pixel has such a class.
  bool empty() const { return truths_ == 0; }
  Point at(int step) const;
  /// That of the highest F1; of several, the one nearest to a half.
  Point best() const;

 private:
  std::array<int64_t, kSteps> predicted_{};  // By the step that their probability reaches.
  std::array<int64_t, kSteps> hits_{};
  int64_t truths_ = 0;
};

}  // namespace unet::tools
