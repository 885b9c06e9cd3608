#include "tools/report/report.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include "core/format.h"
#include "core/format_share.h"
#include "core/image/labels.h"
#include "data/encode/png.h"
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"
#include "nn/train/tasks/close_up.h"
#include "tools/cli/console.h"
#include "tools/eval/scores.h"
#include "tools/report/case_table.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"

namespace unet::tools {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --faint: #777; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em; }
h1 { margin-bottom: 0; overflow-wrap: anywhere; }
h2 { margin: 1.6em 0 .4em; font-size: 1.2em; }
p, figcaption small { color: var(--faint); }
p { margin: .2em 0 .8em; }
figure { margin: 0; }
figcaption { overflow-wrap: anywhere; }
figcaption span, .legend span { margin-right: 1em; display: inline-block; }
i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; outline: 1px solid var(--line); }
.tiles { display: flex; flex-wrap: wrap; gap: 1em 2.5em; margin: 1.2em 0; }
.tiles b { display: block; font-size: 1.7em; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 1em 2em; }
.pair svg { max-width: 560px; }
svg text { font-size: 12px; fill: var(--faint); }
.grid { stroke: var(--line); }
.curve { fill: none; stroke-width: 2; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid var(--line); }
th[scope=row], .facts td { text-align: left; }
th[scope=row] { font-weight: normal; white-space: nowrap; }
.matrix td { text-align: center; min-width: 2em; padding: .2em .4em; }
.matrix th[scope=col] { vertical-align: bottom; text-align: center; font-weight: normal; padding: .4em; }
.matrix th span { writing-mode: vertical-rl; transform: rotate(180deg); max-height: 12em; }
.example { margin-bottom: .8em; }
.example div { display: grid; grid-template-columns: repeat(3, 1fr); gap: 3px; }
.example .zoomed { grid-template-columns: 1fr 3fr; }
.zoomed img:last-child { grid-area: 1 / 2 / 4; max-height: none; }
.best { font-weight: bold; }
.options td { overflow-wrap: anywhere; }
.example img { width: 100%; max-height: 320px; object-fit: contain; image-rendering: pixelated; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; padding: 1em; background: #8882; }
summary { cursor: pointer; margin: .6em 0; }
</style>
)";

std::string swatch(const data::Colour& colour, const std::string& name) {
  return fmt::format(R"(<i style="background:#{:02x}"></i>{})", fmt::join(colour, ""),
                     escaped(name));
}

std::string swatch(size_t label, const std::string& name) {
  static const std::vector<data::Colour> palette = data::class_palette();
  return swatch(palette[label], name);
}

std::string latest_scores(const History& history) {
  std::string html;
  const std::vector<std::optional<double>> scores = history.scores(history.rows().back());
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!scores[i]) continue;
    html += fmt::format("<div><b>{}</b>{}</div>", format_score(scores[i].value()),
                        escaped(history.score_names()[i]));
  }
  return "<div class=\"tiles\">" + html + "</div>\n";
}

std::string curves(const History& history) {
  std::vector<Curve> all;
  std::string rows = "<tr><th>epoch</th>";
  for (const std::string& name : history.score_names()) {
    all.push_back({name});
    rows += "<th>" + escaped(name) + "</th>";
  }
  rows += "<th>time</th><th>images/s</th></tr>\n";
  for (const EpochResult& row : history.rows()) {
    rows += fmt::format("<tr><td>{}</td>", row.epoch);
    for (size_t i = 0; const std::optional<double>& score : history.scores(row)) {
      all[i++].values.push_back(score.value_or(NAN));
      rows += "<td>" + format_score(score.value_or(NAN)) + "</td>";
    }
    rows += fmt::format("<td>{}</td><td>{}</td></tr>\n", format_duration(row.seconds),
                        format_rate(row.images_per_second));
  }
  // A chart for each kind of figure, since their ranges lie far apart.
  const std::vector<std::string> parts = part_names(LossKind::kFeature);
  std::array<std::vector<Curve>, 4> kinds;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    const std::string& name = all[i].name;
    kinds[i < History::kLosses                  ? 0
          : name == "psnr"                      ? 1
          : std::ranges::count(parts, name) > 0 ? 3
                                                : 2]
        .push_back(all[i]);
  }
  std::string charts;
  for (const std::vector<Curve>& kind : kinds) charts += chart(kind);
  return "<h2>Curves</h2><div class=\"pair\">" + charts +
         "</div>\n<details><summary>Every epoch</summary>" + table("epochs", rows) + "</details>\n";
}

std::string scores_by_class(const ReportFacts& facts, const ConfusionCounts& matrix) {
  const ClassList& classes = facts.classes;
  const auto all = static_cast<double>(matrix.pixels());
  std::string rows = fmt::format("<tr><th></th><th>share</th><th>{}</th></tr>\n",
                                 joined(ClassScores::kNames, "</th><th>"));
  for (int64_t c = 0; c < matrix.classes(); ++c) {
    if (classes[c].ignored) continue;
    rows += fmt::format(
        "<tr><th scope=\"row\">{}</th><td>{}</td>",
        output_of(facts.task).is_mask() ? swatch(c + int{matrix.is_multilabel()}, classes[c].name)
                                        : escaped(classes[c].name),
        format_share(static_cast<double>(matrix.true_pixels(c)) / std::max(all, 1.0)));
    for (const double score : class_scores(matrix, c).values)
      rows += "<td>" + format_score(score) + "</td>";
    rows += "</tr>\n";
  }
  return "<section><h2>Scores by class</h2><p>Over " + facts.guide.scored + ".</p>" +
         table("classes", rows) + "</section>\n";
}

/// In place of a matrix that nobody could read.
std::string top_confusions(const ClassList& classes, const ConfusionCounts& matrix) {
  std::vector<std::array<int64_t, 3>> mistakes;
  for (const auto& [place, count] : matrix.cells()) {
    if (place.first != place.second) mistakes.push_back({-count, place.first, place.second});
  }
  std::ranges::sort(mistakes);
  mistakes.resize(std::min<size_t>(mistakes.size(), 30));
  std::string rows = "<tr><th>true</th><th>predicted</th><th>count</th></tr>\n";
  for (const auto& [count, truth, guess] : mistakes)
    rows += fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                        escaped(classes[truth].name), escaped(classes[guess].name), -count);
  return "<section><h2>The commonest confusions</h2>" + table("classes", rows) + "</section>\n";
}

std::string confusion(const ClassList& classes, const ConfusionCounts& matrix) {
  if (matrix.is_multilabel()) return "";
  if (matrix.classes() > kMaxClassesInMatrix) return top_confusions(classes, matrix);
  std::vector<int64_t> columns;
  std::string rows = "<tr><th></th>";
  for (int64_t c = 0; c < matrix.classes(); ++c) {
    if (matrix.true_pixels(c) + matrix.predicted_pixels(c) == 0) continue;
    columns.push_back(c);
    rows += "<th scope=\"col\"><span>" + escaped(classes[c].name) + "</span></th>";
  }
  rows += "</tr>\n";
  for (const int64_t truth : columns) {
    const auto pixels = static_cast<double>(matrix.true_pixels(truth));
    if (pixels == 0) continue;
    rows += "<tr><th scope=\"row\">" + escaped(classes[truth].name) + "</th>";
    for (const int64_t guess : columns) {
      const int64_t count = matrix.at(truth, guess);
      const double share = static_cast<double>(count) / pixels;
      rows += count == 0 ? "<td></td>"
                         : fmt::format(R"(<td title="{}" style="background:#{}{:02x}">{:.0f}</td>)",
                                       count, truth == guess ? "0072b2" : "d55e00",
                                       std::lround(170 * share), 100 * share);
    }
    rows += "</tr>\n";
  }
  return "<section><h2>Confusion matrix</h2><p>A row is a true class: the percentage of it "
         "that went to each predicted one.</p>" +
         table("matrix", rows) + "</section>\n";
}

std::string examples(std::string_view title, const std::vector<Example>& shown) {
  if (shown.empty()) return "";
  std::string html = fmt::format("<section><h3>{}</h3>\n", title);
  for (const Example& example : shown) {
    html += example.close_up ? R"(<figure class="example"><div class="zoomed">)"
                             : R"(<figure class="example"><div>)";
    for (const data::Raster& picture : example.pictures) html += embedded(picture, example.name);
    if (example.close_up) html += embedded(*example.close_up, example.name);
    html += fmt::format("</div><figcaption>{} <small>{}</small></figcaption></figure>\n",
                        escaped(example.name), escaped(example.caption));
  }
  return html + "</section>\n";
}

std::string legend(const ReportFacts& facts) {
  std::string html = facts.guide.pictures.empty() ? "" : "<p>" + facts.guide.pictures + "</p>";
  if (!output_of(facts.task).is_mask()) return html;
  if (facts.guide.has_close_ups) {
    html +=
        fmt::format("<div class=\"legend\"><span>{}</span> <span>{}</span> <span>{}</span></div>",
                    swatch(kTrueOutline, "true outline"),
                    swatch(kPredictedOutline, "predicted outline"), swatch(kSharedOutline, "both"));
  }
  std::string swatches;
  for (size_t c = 0; c < facts.classes.size(); ++c) {
    if (!facts.classes[c].ignored)
      swatches += "<span>" +
                  swatch(c + int{output_of(facts.task).is_multilabel()}, facts.classes[c].name) +
                  "</span> ";
  }
  return fmt::format("{}<div class=\"legend\">{}<span>{}</span></div>\n", html, swatches,
                     swatch(kIgnoredLabel, "ignored"));
}

std::string ranking(const ReportFacts& facts, const ValidationReport& report) {
  std::string rows = fmt::format("<tr><th></th><th>{}</th></tr>\n", facts.guide.error_name);
  for (const auto& [name, error] : report.ranking)
    rows += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td></tr>\n", escaped(name),
                        format_score(error));
  return fmt::format(
             "<h2>The worst {}</h2><p>Check their labels. <code>unet_eval --per-image</code> ranks "
             "all, the training {} too.</p>",
             facts.guide.samples, facts.guide.items) +
         table("ranking", rows);
}

std::string the_run(const ReportFacts& facts) {
  std::string rows;
  for (const std::string& line : facts.summary) {
    const size_t gap = line.find(' ');
    rows += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td></tr>\n",
                        escaped(line.substr(0, gap)), escaped(line.substr(gap)));
  }
  return "<h2>The run</h2>" + table("facts", rows) + "<h2>To repeat it</h2><pre id=\"command\">" +
         escaped(facts.command) + "</pre>\n";
}

}  // namespace

std::string page(const std::string& title, const std::string& body) {
  return fmt::format("{0}<title>{1}</title></head><body>\n<h1>{1}</h1>{2}</body></html>\n", kHead,
                     escaped(title), body);
}

std::string report_html(const ReportFacts& facts, const History& history,
                        const std::optional<ValidationReport>& report,
                        const std::optional<CaseDice>& cases) {
  std::string html =
      fmt::format("<p>After {} of {} epochs.</p>\n", history.rows().size(), facts.epochs);
  if (!history.rows().empty()) html += latest_scores(history) + curves(history);
  if (cases) html += case_html(*cases);
  if (!report)
    return page(facts.title, html + "<p>Predictions come with a validation of the model.</p>\n" +
                                 the_run(facts));
  if (!facts.classes.empty())
    html += scores_by_class(facts, report->confusion) + confusion(facts.classes, report->confusion);
  html += "<h2>Predictions</h2>";
  if (report->epoch_of_examples < std::ssize(history.rows()))
    html += fmt::format("<p>After epoch {}.</p>", report->epoch_of_examples);
  html += fmt::format("{}<div class=\"pair\">{}{}</div>\n", legend(facts),
                      examples("The worst", report->worst), examples("The best", report->best));
  return page(facts.title, html + ranking(facts, *report) + the_run(facts));
}

}  // namespace unet::tools
