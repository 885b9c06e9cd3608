#include "nn/metrics/metric.h"

#include <algorithm>
#include <array>
#include <limits>

#include <cmath>
#include "core/error.h"
#include "core/format.h"
#include "core/unicode.h"

namespace unet {
namespace {

constexpr std::string_view kOneClass = "iou:";

double ratio(double part, int64_t whole) {
  return whole == 0 ? std::numeric_limits<double>::quiet_NaN() : part / static_cast<double>(whole);
}

double accuracy_from(const ConfusionCounts& matrix, int64_t first_class) {
  int64_t right = 0;
  int64_t all = 0;
  for (int64_t c = first_class; c < matrix.classes(); ++c) {
    right += matrix.at(c, c);
    all += matrix.true_pixels(c);
  }
  return ratio(static_cast<double>(right), all);
}

int64_t both_sizes(const ConfusionCounts& matrix, int64_t c) {
  return matrix.true_pixels(c) + matrix.predicted_pixels(c);
}

/// Where classes may overlap, it is the share of right decisions, over the pixels and the classes.
double accuracy(const ConfusionCounts& matrix, const ClassList& classes) {
  if (!matrix.is_multilabel()) return accuracy_from(matrix, 0);
  int64_t wrong = 0;
  int64_t all = 0;
  for (int64_t c = 0; c < matrix.classes(); ++c) {
    if (classes[c].ignored) continue;
    wrong += both_sizes(matrix, c) - 2 * matrix.at(c, c);
    all += matrix.pixels();
  }
  return 1 - ratio(static_cast<double>(wrong), all);
}

double dice(const ConfusionCounts& matrix, int64_t c) {
  return ratio(2 * static_cast<double>(matrix.at(c, c)), both_sizes(matrix, c));
}

double iou(const ConfusionCounts& matrix, int64_t c) {
  return ratio(static_cast<double>(matrix.at(c, c)), both_sizes(matrix, c) - matrix.at(c, c));
}

template <double (*kOfClass)(const ConfusionCounts&, int64_t), int64_t kFirstClass = 0>
double class_mean(const ConfusionCounts& matrix, const ClassList& classes) {
  double sum = 0;
  int64_t count = 0;
  for (int64_t c = matrix.is_multilabel() ? 0 : kFirstClass; c < matrix.classes(); ++c) {
    if (classes[c].ignored || both_sizes(matrix, c) == 0) continue;
    sum += kOfClass(matrix, c);
    ++count;
  }
  return ratio(sum, count);
}

struct Pooled {
  std::string_view name;
  double (*score)(const ConfusionCounts&, const ClassList&);
};

constexpr std::array<Pooled, 6> kPooled{{
    {"accuracy", accuracy},
    {"error_rate",
     [](const ConfusionCounts& m, const ClassList& classes) { return 1 - accuracy(m, classes); }},
    {"foreground_acc",
     [](const ConfusionCounts& m, const ClassList&) { return accuracy_from(m, 1); }},
    {"dice", class_mean<dice>},
    {"foreground_dice", class_mean<dice, 1>},
    {"jaccard", class_mean<iou>},
}};

template <double (ImageQuality::*kOfImage)() const>
double image_mean(const MetricState& metric_state) {
  double sum = 0;
  int64_t count = 0;
  for (const ImageQuality& image : metric_state.images) {
    if (std::isnan((image.*kOfImage)())) continue;
    sum += (image.*kOfImage)();
    ++count;
  }
  return ratio(sum, count);
}

}  // namespace

ClassScores class_scores(const ConfusionCounts& matrix, int64_t c) {
  const auto right = static_cast<double>(matrix.at(c, c));
  return {{dice(matrix, c), iou(matrix, c), ratio(right, matrix.predicted_pixels(c)),
           ratio(right, matrix.true_pixels(c))}};
}

std::vector<std::string> never_predicted(const ConfusionCounts& matrix, const ClassList& classes) {
  std::vector<std::string> names;
  for (int64_t c = 0; c < matrix.classes(); ++c) {
    if (!classes[c].ignored && matrix.true_pixels(c) > 0 && matrix.predicted_pixels(c) == 0)
      names.push_back(classes[c].name);
  }
  return names;
}

Metric metric_named(const std::string& name, const ClassList& classes,
                    std::span<const OwnMetric> own) {
  if (const auto found = std::ranges::find(own, name, &OwnMetric::name); found != own.end())
    return {name, [score = found->score](const MetricState& metric_state) {
              return score(metric_state.confusion.matrix());
            }};
  if (name == "psnr") return {name, image_mean<&ImageQuality::psnr>};
  if (name == "ssim") return {name, image_mean<&ImageQuality::ssim>};
  if (!name.starts_with(kOneClass)) {
    const auto* pooled = std::ranges::find(kPooled, name, &Pooled::name);
    if (pooled == kPooled.end()) throw InputError("there is no metric '{}'", name);
    const auto score = pooled->score;
    return {name, [=](const MetricState& metric_state) {
              return score(metric_state.confusion, classes);
            }};
  }
  const auto found = std::ranges::find(classes, composed(name.substr(kOneClass.size())),
                                       [](const ClassInfo& info) { return composed(info.name); });
  if (found == classes.end()) {
    throw InputError("the metric '{}' names no class; they are {}", name, join_names(classes));
  }
  if (found->ignored) throw InputError("the metric '{}' names an ignored class", name);
  return {name, [c = found - classes.begin()](const MetricState& metric_state) {
            return iou(metric_state.confusion, c);
          }};
}

}  // namespace unet
