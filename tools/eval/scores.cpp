#include "tools/eval/scores.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "core/json.h"
#include "tools/report/csv.h"

namespace unet::tools {

std::string format_score(double score) {
  return std::isnan(score) ? "-" : fmt::format("{:.4f}", score);
}

std::vector<std::string> Scores::table() const {
  const ConfusionCounts& confusion = metric_state.confusion;
  size_t width = 16;
  for (const ClassInfo& info : classes) width = std::max(width, info.name.size() + 6);
  const auto label = [&](int64_t c) {
    return fmt::format("{:<{}}", fmt::format("{:>3} {}", c, classes[c].name), width);
  };

  std::vector<std::string> lines{fmt::format("{:<{}}{}", "images", width, images)};
  for (const Metric& metric : metrics)
    lines.push_back(fmt::format("{:<{}}{}", metric.name + ' ', width,
                                format_score(metric.score(metric_state))));

  if (classes.empty()) return lines;

  lines.emplace_back();
  lines.push_back(fmt::format("{:<{}}{:>14}{:>11}", "class", width, "count",
                              fmt::join(ClassScores::kNames, "")));
  for (int64_t c = 0; c < confusion.classes(); ++c) {
    std::string& line = lines.emplace_back(label(c));
    if (classes[c].ignored) {
      line += fmt::format("{:>14}", "ignored");
      continue;
    }
    line += fmt::format("{:>14}", confusion.true_pixels(c));
    for (const double score : class_scores(confusion, c).values)
      line += fmt::format("{:>11}", format_score(score));
  }

  if (confusion.is_multilabel() || confusion.classes() > kMaxClassesInMatrix) return lines;

  const size_t cell =
      std::max<size_t>(std::to_string(std::ranges::max(confusion.matrix().counts)).size(), 3) + 2;
  lines.emplace_back();
  std::string& header = lines.emplace_back(fmt::format("{:<{}}", "true \\ predicted", width));
  for (int64_t c = 0; c < confusion.classes(); ++c) header += fmt::format("{:>{}}", c, cell);
  for (int64_t c = 0; c < confusion.classes(); ++c) {
    if (classes[c].ignored) continue;
    std::string& line = lines.emplace_back(label(c));
    for (const int64_t count : confusion.row(c)) line += fmt::format("{:>{}}", count, cell);
  }
  return lines;
}

std::string Scores::json() const {
  const ConfusionCounts& confusion = metric_state.confusion;
  OrderedJson all = OrderedJson::object();
  for (const Metric& metric : metrics) all[metric.name] = metric.score(metric_state);
  all["images"] = images;
  for (int64_t c = 0; c < confusion.classes(); ++c) {
    OrderedJson entry{{"name", classes[c].name},
                      {"ignored", classes[c].ignored},
                      {"count", confusion.true_pixels(c)}};
    const ClassScores scores = class_scores(confusion, c);
    for (size_t i = 0; i < scores.values.size(); ++i)
      entry[std::string(ClassScores::kNames[i])] =
          classes[c].ignored ? OrderedJson() : OrderedJson(scores.values[i]);
    all["classes"].push_back(entry);
  }
  std::string text = dump_json(all);
  if (classes.empty() || confusion.is_multilabel()) return text;
  // A row at a time: as JSON values, the matrix of thousands of classes would take gigabytes.
  text.back() = ',';
  for (int64_t c = 0; c < confusion.classes(); ++c)
    text +=
        fmt::format("{}[{}]", c == 0 ? R"("confusion":[)" : ",", fmt::join(confusion.row(c), ","));
  return text + "]}";
}

std::string Scores::csv() const {
  if (classes.empty()) {
    std::string rows = "file,psnr,ssim\n";
    for (size_t i = 0; i < names.size(); ++i)
      rows += fmt::format("{},{:#.7g},{:#.7g}\n", csv_field(names[i]),
                          metric_state.images[i].psnr(), metric_state.images[i].ssim());
    return rows;
  }
  const ConfusionCounts& confusion = metric_state.confusion;
  std::string text = fmt::format("class,count,{}", joined(ClassScores::kNames, ","));
  for (const ClassInfo& info : classes)
    text += confusion.is_multilabel() ? "" : ',' + csv_field("as " + info.name);
  for (int64_t c = 0; c < confusion.classes(); ++c) {
    if (classes[c].ignored) continue;
    text += fmt::format("\n{},{}", csv_field(classes[c].name), confusion.true_pixels(c));
    for (const double score : class_scores(confusion, c).values)
      text += std::isnan(score) ? "," : fmt::format(",{:#.9g}", score);
    if (!confusion.is_multilabel()) text += fmt::format(",{}", fmt::join(confusion.row(c), ","));
  }
  return text + '\n';
}

}  // namespace unet::tools
