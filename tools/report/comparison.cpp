#include "tools/report/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/format.h"
#include "data/text/csv.h"
#include "data/text/text_file.h"
#include "nn/train/monitor.h"
#include "nn/weights/model_folder.h"
#include "tools/cli/console.h"
#include "tools/eval/scores.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"
#include "tools/report/report.h"
#include "tools/train/config_file.h"

namespace unet::tools {
namespace {

struct ComparedRun {
  std::string name;
  std::map<std::string, std::string> options;
  std::vector<Curve> columns;  ///< Of its history.

  explicit ComparedRun(const std::filesystem::path& folder) : name(folder) {
    const std::filesystem::path history = folder / "history.csv";
    if (!exists(history))
      throw InputError("{}: not a run's folder, as it has no history.csv", name);
    options = read_config_options(folder / "config.json");
    for (const std::string& line : data::lines_of(data::read_text_file(history))) {
      const std::vector<std::string> fields = data::csv_fields(line, ",");
      if (columns.empty()) {
        for (const std::string& field : fields) columns.push_back({field});
        continue;
      }
      if (fields.size() != columns.size() || !data::parse_finite(fields[0]))
        throw InputError("{}: corrupt: '{}' is no epoch's row", history.string(),
                         line.substr(0, 40));
      for (size_t i = 0; i < fields.size(); ++i)
        columns[i].values.push_back(data::parse_finite(fields[i]).value_or(NAN));
    }
  }

  std::vector<double> values(const std::string& column) const {
    const auto found = std::ranges::find(columns, column, &Curve::name);
    return found == columns.end() ? std::vector<double>() : found->values;
  }
  double last(const std::string& column) const {
    const std::vector<double> all = values(column);
    return all.empty() ? NAN : all.back();
  }
  std::string option(const std::string& key) const {
    return options.contains(key) ? options.at(key) : "";
  }
};

using ComparedRuns = std::vector<ComparedRun>;

/// Each goes by its path without the folders that all share.
void shorten_names(ComparedRuns& runs) {
  std::string shared = runs[0].name;
  for (const ComparedRun& run : runs)
    shared.erase(std::ranges::mismatch(shared, run.name).in1, shared.end());
  for (ComparedRun& run : runs) run.name.erase(0, shared.rfind('/') + 1);
}

std::vector<std::string> score_columns(const ComparedRuns& runs) {
  std::vector<std::string> names;
  for (const ComparedRun& run : runs) {
    for (const auto& [name, values] : run.columns) {
      if (name != "epoch" && name != "seconds" && name != "images_per_second" &&
          std::ranges::count(names, name) == 0)
        names.push_back(name);
    }
  }
  return names;
}

std::string last_scores(const ComparedRuns& runs, const std::vector<std::string>& columns) {
  std::string rows = "<tr><th></th><th>epochs</th>";
  for (const std::string& column : columns) rows += "<th>" + escaped(column) + "</th>";
  rows += "<th>time</th></tr>\n";
  for (const ComparedRun& run : runs) {
    rows += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td>", escaped(run.name),
                        run.values("epoch").size());
    for (const std::string& column : columns) {
      const double own = run.last(column);
      const bool is_best =
          !std::isnan(own) && std::ranges::none_of(runs, [&](const ComparedRun& other) {
            return lower_is_better(column) ? other.last(column) < own : other.last(column) > own;
          });
      rows += fmt::format("<td{}>{}</td>", is_best ? " class=\"best\"" : "", format_score(own));
    }
    double seconds = 0;
    for (const double epoch : run.values("seconds")) seconds += std::isnan(epoch) ? 0 : epoch;
    rows += fmt::format("<td>{}</td></tr>\n", format_duration(seconds));
  }
  return "<h2>Scores</h2><p>After the last epoch, each on its own validation images. The best are "
         "bold.</p>" +
         table("scores", rows);
}

std::string curves_by_score(const ComparedRuns& runs, const std::vector<std::string>& columns) {
  std::string html;
  for (const std::string& column : columns) {
    std::vector<Curve> curves;
    for (const ComparedRun& run : runs) curves.push_back({run.name, run.values(column)});
    if (const std::string figure = chart(curves); !figure.empty())
      html += fmt::format("<section><h3>{}</h3>{}</section>\n", escaped(column), figure);
  }
  return "<h2>Curves</h2><div class=\"pair\">" + html + "</div>\n";
}

std::string differing_options(const ComparedRuns& runs) {
  std::set<std::string> keys;
  std::string header = "<tr><th></th>";
  for (const ComparedRun& run : runs) {
    for (const auto& [key, value] : run.options) keys.insert(key);
    header += "<th>" + escaped(run.name) + "</th>";
  }
  for (const char* key : {"--out", "--config", "--resume", "--time-limit"}) keys.erase(key);
  std::string rows;
  for (const std::string& key : keys) {
    if (std::ranges::all_of(
            runs, [&](const ComparedRun& run) { return run.option(key) == runs[0].option(key); }))
      continue;
    rows += "<tr><th scope=\"row\">" + escaped(key) + "</th>";
    for (const ComparedRun& run : runs)
      rows += "<td>" + (run.options.contains(key) ? escaped(run.option(key)) : "-") + "</td>";
    rows += "</tr>\n";
  }
  return "<h2>Options that differ</h2>" +
         (rows.empty() ? "<p>None.</p>" : table("options", header + "</tr>\n" + rows));
}

}  // namespace

std::string comparison_html(const std::vector<std::filesystem::path>& folders) {
  ComparedRuns runs;
  for (const std::filesystem::path& given : folders) {
    const std::filesystem::path folder = given.has_filename() ? given : given.parent_path();
    const std::vector<std::filesystem::path> folds = fold_folders(folder);
    for (const std::filesystem::path& one : folds.empty() ? std::vector{folder} : folds)
      runs.emplace_back(one);
  }
  shorten_names(runs);
  const std::vector<std::string> columns = score_columns(runs);
  return page(
      fmt::format("{} run{}", runs.size(), runs.size() == 1 ? "" : "s"),
      last_scores(runs, columns) + differing_options(runs) + curves_by_score(runs, columns));
}

}  // namespace unet::tools
