#include "tools/eval/volume_scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/json.h"
#include "tools/eval/scores.h"
#include "tools/report/csv.h"

namespace unet::tools {
namespace {

using Cases = std::span<const ScoredCase>;

std::vector<data::CaseScores> overlaps_of(Cases cases) {
  std::vector<data::CaseScores> overlaps(cases.size());
  std::ranges::transform(cases, overlaps.begin(), &ScoredCase::classes);
  return overlaps;
}

/// One class's means over some cases.
struct ClassMeans {
  static constexpr std::array kColumns{"dice", "iou", "true_ml", "predicted_ml"};

  std::string name;
  double dice = 0;
  double iou = 0;
  double true_ml = 0;
  double predicted_ml = 0;
  int64_t cases = 0;  ///< Those that have it in their mask or their prediction, and so a Dice.

  std::array<double, kColumns.size()> values() const { return {dice, iou, true_ml, predicted_ml}; }
};

std::vector<ClassMeans> class_means(const VolumeLabels& labels, Cases cases) {
  const std::vector<data::CaseScores> overlaps = overlaps_of(cases);
  const data::MeanScores dice = data::mean_over_cases(overlaps);
  const data::MeanScores iou = data::mean_over_cases(overlaps, &data::ClassOverlap::iou);
  std::vector<ClassMeans> all(dice.classes.size());
  for (size_t c = 0; c < all.size(); ++c) {
    all[c] = {data::scored_classes(labels)[c].name, dice.classes[c], iou.classes[c]};
    for (const ScoredCase& one : cases) {
      const double scale = one.voxel_millilitres / static_cast<double>(cases.size());
      all[c].true_ml += scale * static_cast<double>(one.classes[c].actual);
      all[c].predicted_ml += scale * static_cast<double>(one.classes[c].predicted);
      all[c].cases += std::isnan(one.classes[c].dice()) ? 0 : 1;
    }
  }
  return all;
}

void add_scores(OrderedJson& entry, const VolumeScores& scores, Cases cases) {
  for (const VolumeMetric& metric : scores.metrics)
    entry[metric.name] = metric.score(overlaps_of(cases));
  for (const ClassMeans& means : class_means(scores.labels, cases)) {
    OrderedJson& one = entry["classes"].emplace_back(OrderedJson{{"name", means.name}});
    for (size_t i = 0; i < ClassMeans::kColumns.size(); ++i)
      one[ClassMeans::kColumns[i]] = means.values()[i];
  }
}

VolumeMetric volume_metric(const std::string& name, const VolumeLabels& labels) {
  using Overlaps = std::span<const data::CaseScores>;
  if (name == "dice" || name == "foreground_dice")
    return {name, [](Overlaps cases) { return data::mean_over_cases(cases).mean; }};
  const auto iou = [](Overlaps cases) {
    return data::mean_over_cases(cases, &data::ClassOverlap::iou);
  };
  if (name == "jaccard") return {name, [iou](Overlaps cases) { return iou(cases).mean; }};
  const auto classes = data::scored_classes(labels);
  for (size_t c = 0; c < classes.size(); ++c) {
    if (name == "iou:" + classes[c].name)
      return {name, [iou, c](Overlaps cases) { return iou(cases).classes[c]; }};
  }
  throw InputError(
      "--metrics {}: volumes are scored by dice, jaccard and iou:CLASS, such as iou:{}", name,
      printable(classes[0].name));
}

}  // namespace

std::vector<VolumeMetric> volume_metrics(const std::optional<std::vector<std::string>>& names,
                                         const VolumeLabels& labels) {
  const auto chosen = names.value_or(std::vector<std::string>{"dice", "jaccard"});
  std::vector<VolumeMetric> metrics;
  metrics.reserve(chosen.size());
  for (const std::string& name : chosen) metrics.push_back(volume_metric(name, labels));
  return metrics;
}

std::vector<std::string> VolumeScores::table() const {
  const std::vector<ClassMeans> classes = class_means(labels, cases);
  size_t width = 16;
  for (const ClassMeans& means : classes) width = std::max(width, means.name.size() + 6);
  std::vector<std::string> lines{fmt::format("{:<{}}{}", "cases", width, cases.size())};
  for (const VolumeMetric& metric : metrics)
    lines.push_back(fmt::format("{:<{}}{}", printable(metric.name), width,
                                format_score(metric.score(overlaps_of(cases)))));
  lines.emplace_back();
  lines.push_back(fmt::format("{:<{}}{:>7}{:>11}{:>11}{:>14}{:>14}", "class", width, "cases",
                              "dice", "iou", "true ml", "predicted ml"));
  for (const ClassMeans& means : classes) {
    lines.push_back(fmt::format("{:<{}}{:>7}{:>11}{:>11}{:>14.5g}{:>14.5g}", printable(means.name),
                                width, means.cases, format_score(means.dice),
                                format_score(means.iou), means.true_ml, means.predicted_ml));
  }
  return lines;
}

std::string VolumeScores::json() const {
  OrderedJson all{{"images", cases.size()}};
  add_scores(all, *this, cases);
  for (const ScoredCase& one : cases)
    add_scores(all["cases"].emplace_back(OrderedJson{{"name", one.name}}), *this, {&one, 1});
  return dump_json(all);
}

std::string VolumeScores::csv() const {
  std::string text = fmt::format("class,cases,{}", joined(ClassMeans::kColumns, ","));
  for (const ClassMeans& means : class_means(labels, cases)) {
    text += fmt::format("\n{},{}", csv_field(means.name), means.cases);
    for (const double value : means.values()) text += ',' + csv_number(value);
  }
  return text + '\n';
}

std::string VolumeScores::per_case_csv() const {
  std::string text = "image";
  for (const VolumeMetric& metric : metrics) text += ',' + csv_field(metric.name);
  for (const VolumeLabels::Class& one : data::scored_classes(labels)) {
    for (const char* column : {"dice:", "true_ml:", "predicted_ml:"})
      text += ',' + csv_field(column + one.name);
  }
  std::vector<ScoredCase> ranked = cases;
  std::ranges::stable_sort(ranked, {}, [](const ScoredCase& one) {
    const double dice = data::mean_over_cases({&one.classes, 1}).mean;
    return std::isnan(dice) ? 1 : dice;  // There was nothing to find, and nothing was found.
  });
  for (const ScoredCase& one : ranked) {
    text += '\n' + csv_field(one.name);
    for (const VolumeMetric& metric : metrics)
      text += ',' + csv_number(metric.score({&one.classes, 1}));
    for (const ClassMeans& means : class_means(labels, {&one, 1})) {
      for (const double value : {means.dice, means.true_ml, means.predicted_ml})
        text += ',' + csv_number(value);
    }
  }
  return text + '\n';
}

std::vector<std::string> VolumeScores::never_predicted() const {
  std::vector<std::string> names;
  for (const ClassMeans& means : class_means(labels, cases)) {
    if (means.true_ml > 0 && means.predicted_ml == 0) names.push_back(means.name);
  }
  return names;
}

}  // namespace unet::tools
