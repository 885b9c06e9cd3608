#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <array>
#include <span>
#include "core/image/class_list.h"
#include "nn/metrics/confusion.h"
#include "nn/metrics/image_quality.h"

namespace unet {

/// What scores are worked out from: one or the other, by the kind of output.
struct MetricState {
  ConfusionCounts confusion;
  std::vector<ImageQuality> images;
};

/// A score of a whole validation set. It is NaN if the set has no pixel that it could be about.
struct Metric {
  std::string name;
  std::function<double(const MetricState&)> score;
};

struct OwnMetric {
  /// Its column. Lower is better if this has "loss" or "error" in it, and otherwise higher.
  std::string name;
  /// Of the whole validation set, over all ranks. Only rank 0 calls it.
  std::function<double(const ConfusionMatrix&)> score;
};

/// `accuracy`, `error_rate`, `foreground_acc` (over pixels whose class is not 0), `iou:CLASS`, or
/// `dice` and `jaccard`: means over the classes, without those that are ignored and those neither
/// present nor predicted. `foreground_dice` also leaves out the background, class 0. For images,
/// `psnr` and `ssim`: means of each one's own. Throws InputError for any other name. A program's
/// own come first.
Metric metric_named(const std::string& name, const ClassList& classes,
                    std::span<const OwnMetric> own = {});

/// Each is NaN if it would be a share of no pixels.
struct ClassScores {
  static constexpr std::array<std::string_view, 4> kNames{"dice", "iou", "precision", "recall"};
  std::array<double, kNames.size()> values;

  double iou() const { return values[1]; }
};

ClassScores class_scores(const ConfusionCounts& matrix, int64_t c);

/// The classes that the truth has and no prediction does. A mean over the classes hides them.
std::vector<std::string> never_predicted(const ConfusionCounts& matrix, const ClassList& classes);

}  // namespace unet
