#include "tools/eval/scores.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "core/json.h"
#include "tools/report/csv.h"

namespace unet::tools {

namespace {

OrderedJson to_json(const ObjectCounts& counts) {
  return {{"found", counts.found},     {"missed", counts.missed},
          {"false", counts.spurious},  {"precision", counts.precision()},
          {"recall", counts.recall()}, {"f1", counts.f1()}};
}

OrderedJson to_json(const ThresholdCurve::Point& point) {
  return {{"threshold", point.threshold},
          {"precision", point.precision},
          {"recall", point.recall},
          {"f1", point.f1}};
}

}  // namespace

std::string format_score(double score) {
  return std::isnan(score) ? "-" : fmt::format("{:.4f}", score);
}

std::vector<int64_t> Scores::row_of(int64_t c) const {
  std::vector<int64_t> row = metric_state.confusion.row(c);
  row.resize(shown_classes());
  return row;
}

bool Scores::has_objects(int64_t c) const {
  return !objects.empty() && !classes[c].ignored &&
         !(has_background && c == background_of(classes));
}

ObjectCounts Scores::all_objects() const {
  ObjectCounts all;
  for (int64_t c = 0; c < shown_classes(); ++c) {
    if (has_objects(c)) all += objects[c];
  }
  return all;
}

std::vector<std::string> Scores::object_table(size_t width) const {
  std::vector<std::string> lines{
      "", fmt::format("{:<{}}{:>14}{:>11}{:>11}{:>11}{:>11}{:>11}", "objects", width, "found",
                      "missed", "false", "precision", "recall", "f1")};
  const auto add = [&](const std::string& name, const ObjectCounts& counts) {
    lines.push_back(fmt::format("{:<{}}{:>14}{:>11}{:>11}{:>11}{:>11}{:>11}", name, width,
                                counts.found, counts.missed, counts.spurious,
                                format_score(counts.precision()), format_score(counts.recall()),
                                format_score(counts.f1())));
  };
  for (int64_t c = 0; c < shown_classes(); ++c) {
    if (has_objects(c)) add(fmt::format("{:>3} {}", c, classes[c].name), objects[c]);
  }
  if (lines.size() > 3) add("    all", all_objects());
  if (curve.empty()) return lines;
  const auto [threshold, precision, recall, f1] = curve.best();
  lines.insert(
      lines.end(),
      {"",
       fmt::format(
           "--threshold {:.2f} gives the pixels the best F1, {}, with precision {} and recall {}",
           threshold, format_score(f1), format_score(precision), format_score(recall))});
  return lines;
}

std::vector<std::string> Scores::table() const {
  const ConfusionCounts& confusion = metric_state.confusion;
  size_t width = 16;
  for (const ClassInfo& info : classes) width = std::max(width, info.name.size() + 6);
  const auto label = [&](int64_t c) {
    return fmt::format("{:<{}}", fmt::format("{:>3} {}", c, classes[c].name), width);
  };

  std::vector<std::string> lines{fmt::format("{:<{}}{}", "images", width, images.size())};
  for (const Metric& metric : metrics)
    lines.push_back(fmt::format("{:<{}}{}", metric.name + ' ', width,
                                format_score(metric.score(metric_state))));

  if (classes.empty()) return lines;

  lines.emplace_back();
  lines.push_back(fmt::format("{:<{}}{:>14}{:>11}", "class", width, "count",
                              fmt::join(ClassScores::kNames, "")));
  for (int64_t c = 0; c < shown_classes(); ++c) {
    std::string& line = lines.emplace_back(label(c));
    if (classes[c].ignored) {
      line += fmt::format("{:>14}", "ignored");
      continue;
    }
    line += fmt::format("{:>14}", confusion.true_pixels(c));
    for (const double score : class_scores(confusion, c).values)
      line += fmt::format("{:>11}", format_score(score));
  }

  if (!objects.empty()) std::ranges::copy(object_table(width), std::back_inserter(lines));

  if (confusion.is_multilabel() || confusion.classes() > kMaxClassesInMatrix) return lines;

  const size_t cell =
      std::max<size_t>(std::to_string(std::ranges::max(confusion.matrix().counts)).size(), 3) + 2;
  lines.emplace_back();
  std::string& header = lines.emplace_back(fmt::format("{:<{}}", "true \\ predicted", width));
  for (int64_t c = 0; c < shown_classes(); ++c) header += fmt::format("{:>{}}", c, cell);
  for (int64_t c = 0; c < shown_classes(); ++c) {
    if (classes[c].ignored) continue;
    std::string& line = lines.emplace_back(label(c));
    for (const int64_t count : row_of(c)) line += fmt::format("{:>{}}", count, cell);
  }
  return lines;
}

std::string Scores::json() const {
  const ConfusionCounts& confusion = metric_state.confusion;
  OrderedJson all = OrderedJson::object();
  for (const Metric& metric : metrics) all[metric.name] = metric.score(metric_state);
  all["images"] = images.size();
  for (int64_t c = 0; c < shown_classes(); ++c) {
    OrderedJson entry{{"name", classes[c].name},
                      {"ignored", classes[c].ignored},
                      {"count", confusion.true_pixels(c)}};
    const ClassScores scores = class_scores(confusion, c);
    for (size_t i = 0; i < scores.values.size(); ++i)
      entry[std::string(ClassScores::kNames[i])] =
          classes[c].ignored ? OrderedJson() : OrderedJson(scores.values[i]);
    if (has_objects(c)) entry["objects"] = to_json(objects[c]);
    all["classes"].push_back(entry);
  }
  if (!objects.empty()) all["objects"] = to_json(all_objects());
  if (!curve.empty()) {
    all["suggested_threshold"] = curve.best().threshold;
    for (int step = 1; step < ThresholdCurve::kSteps; ++step)
      all["curve"].push_back(to_json(curve.at(step)));
  }
  std::string text = dump_json(all);
  if (classes.empty() || confusion.is_multilabel()) return text;
  // A row at a time: as JSON values, the matrix of thousands of classes would take gigabytes.
  text.back() = ',';
  for (int64_t c = 0; c < shown_classes(); ++c)
    text += fmt::format("{}[{}]", c == 0 ? R"("confusion":[)" : ",", fmt::join(row_of(c), ","));
  return text + "]}";
}

std::string Scores::csv() const {
  if (classes.empty()) {
    std::string rows = "file,psnr,ssim\n";
    for (const ImageScores& image : images)
      rows += fmt::format("{},{:#.7g},{:#.7g}\n", csv_field(image.name), image.quality.psnr(),
                          image.quality.ssim());
    return rows;
  }
  const ConfusionCounts& confusion = metric_state.confusion;
  std::string text = fmt::format("class,count,{}", joined(ClassScores::kNames, ","));
  for (const ClassInfo& info : std::span(classes).first(shown_classes()))
    text += confusion.is_multilabel() ? "" : ',' + csv_field("as " + info.name);
  for (int64_t c = 0; c < shown_classes(); ++c) {
    if (classes[c].ignored) continue;
    text += fmt::format("\n{},{}", csv_field(classes[c].name), confusion.true_pixels(c));
    for (const double score : class_scores(confusion, c).values) text += ',' + csv_number(score);
    if (!confusion.is_multilabel()) text += fmt::format(",{}", fmt::join(row_of(c), ","));
  }
  return text + '\n';
}

std::string Scores::per_image_csv() const {
  std::string text = "image,loss";
  for (const Metric& metric : metrics) text += ',' + csv_field(metric.name);
  if (!objects.empty()) text += ",found,missed,false";
  if (!images[0].labels.empty()) text += ",truth,predicted";
  std::vector<ImageScores> ranked = images;
  std::ranges::stable_sort(ranked, std::greater(), [](const ImageScores& image) {
    return std::isnan(image.loss) ? -1 : image.loss;
  });
  for (const ImageScores& image : ranked) {
    text += fmt::format("\n{},{}", csv_field(image.name), csv_number(image.loss));
    for (const double score : image.metrics) text += ',' + csv_number(score);
    const auto [found, missed, spurious] = image.objects;
    if (!objects.empty()) text += fmt::format(",{},{},{}", found, missed, spurious);
    for (const std::string& label : image.labels) text += ',' + csv_field(label);
  }
  return text + '\n';
}

}  // namespace unet::tools
