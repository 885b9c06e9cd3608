#include "data/volumes/case_scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/format.h"

namespace unet::data {
namespace {

double ratio(double part, int64_t whole) {
  return whole > 0 ? part / static_cast<double>(whole) : std::numeric_limits<double>::quiet_NaN();
}

double mean_of_numbers(std::span<const double> values) {
  double sum = 0;
  int64_t count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return ratio(sum, count);
}

}  // namespace

double ClassOverlap::dice() const {
  return ratio(2 * static_cast<double>(both), predicted + actual);
}
double ClassOverlap::iou() const {
  return ratio(static_cast<double>(both), predicted + actual - both);
}

std::span<const VolumeLabels::Class> scored_classes(const VolumeLabels& labels) {
  return std::span(labels.classes).subspan(labels.has_regions() ? 0 : 1);
}

CaseScores score_case(const VolumeLabels& labels, const LabelVolume& predicted,
                      const LabelVolume& actual) {
  if (predicted.size != actual.size) {
    throw Error("cannot score a mask of {} voxels against one of {}", joined(predicted.size, "x"),
                joined(actual.size, "x"));
  }
  constexpr int kNumbers = 256;
  std::vector<std::array<int64_t, kNumbers>> confusion(kNumbers);  // [actual][predicted]
  for (size_t i = 0; i < actual.values.size(); ++i)
    ++confusion[actual.values[i]][predicted.values[i]];
  if (labels.ignore) confusion.at(*labels.ignore) = {};

  CaseScores scores;
  for (const VolumeLabels::Class& one : scored_classes(labels)) {
    std::array<bool, kNumbers> member{};
    for (const int number : one.numbers) member.at(number) = true;
    ClassOverlap& overlap = scores.emplace_back();
    for (int number = 0; number < kNumbers; ++number) {
      for (int other = 0; other < kNumbers && member[number]; ++other) {
        overlap.actual += confusion[number][other];
        overlap.predicted += confusion[other][number];
        if (member[other]) overlap.both += confusion[number][other];
      }
    }
  }
  return scores;
}

MeanScores mean_over_cases(std::span<const CaseScores> cases,
                           double (ClassOverlap::*score)() const) {
  MeanScores means;
  std::vector<double> values(cases.size());
  for (size_t c = 0; !cases.empty() && c < cases[0].size(); ++c) {
    std::ranges::transform(cases, values.begin(),
                           [&](const CaseScores& one) { return (one.at(c).*score)(); });
    means.classes.push_back(mean_of_numbers(values));
  }
  means.mean = mean_of_numbers(means.classes);
  return means;
}

}  // namespace unet::data
