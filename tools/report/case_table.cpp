#include "tools/report/case_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/format.h"
#include "data/text/csv.h"
#include "data/text/text_file.h"
#include "tools/eval/scores.h"
#include "tools/report/csv.h"
#include "tools/report/html.h"

namespace unet::tools {
namespace {

constexpr std::string_view kClassColumn = "dice:";

double mean_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

std::vector<double> class_means(const CaseDice& scores) {
  std::vector<double> means(scores.classes.size());
  std::vector<double> column(scores.cases.size());
  for (size_t c = 0; c < means.size(); ++c) {
    std::ranges::transform(scores.cases, column.begin(),
                           [&](const CaseDice::Row& row) { return row.dice[c]; });
    means[c] = mean_of(column);
  }
  return means;
}

std::string html_row(const CaseDice::Row& row) {
  std::string html = fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td>", escaped(row.name),
                                 format_score(mean_of(row.dice)));
  for (const double dice : row.dice) html += "<td>" + format_score(dice) + "</td>";
  return html + "</tr>\n";
}

}  // namespace

double mean_dice(const CaseDice& scores) { return mean_of(class_means(scores)); }

std::vector<std::string> case_lines(const CaseDice& scores) {
  const size_t count = scores.cases.size();
  std::vector<std::string> lines{fmt::format("the Dice on {} whole validation case{} is {}", count,
                                             count == 1 ? "" : "s",
                                             format_score(mean_dice(scores)))};
  for (size_t c = 0; const double dice : class_means(scores))
    lines.push_back(fmt::format("  {:<18} {}", printable(scores.classes[c++]), format_score(dice)));
  return lines;
}

std::string case_html(const CaseDice& scores) {
  std::string header = "<tr><th></th><th>mean</th>";
  for (const std::string& name : scores.classes) header += "<th>" + escaped(name) + "</th>";
  header += "</tr>\n";

  std::vector<CaseDice::Row> cases = scores.cases;
  std::ranges::stable_sort(cases, {}, [](const CaseDice::Row& row) {
    const double mean = mean_of(row.dice);
    return std::isnan(mean) ? 2 : mean;
  });
  std::string rows;
  for (const CaseDice::Row& row : cases) rows += html_row(row);
  return "<h2>Dice on whole cases</h2><p>Of the last model, on each validation scan's own grid, "
         "without mirroring.</p>" +
         table("classes", header + html_row({"all cases", class_means(scores)})) +
         "<details><summary>Every case, the worst first</summary>" +
         table("ranking", header + rows) + "</details>\n";
}

std::string case_csv(const CaseDice& scores) {
  std::string text = "case,dice";
  for (const std::string& name : scores.classes)
    text += ',' + csv_field(std::string(kClassColumn) + printable(name));
  for (const auto& [name, dice] : scores.cases) {
    text += fmt::format("\n{},{}", csv_field(printable(name)), csv_number(mean_of(dice)));
    for (const double one : dice) text += ',' + csv_number(one);
  }
  return text + '\n';
}

CaseDice read_case_csv(const std::filesystem::path& path) {
  CaseDice scores;
  for (const std::string& line : data::lines_of(data::read_text_file(path))) {
    const std::vector<std::string> fields = data::csv_fields(line, ",");
    if (scores.classes.empty()) {
      for (const std::string& field : fields) {
        if (field.starts_with(kClassColumn))
          scores.classes.push_back(field.substr(kClassColumn.size()));
      }
    } else {
      CaseDice::Row& row = scores.cases.emplace_back(CaseDice::Row{fields.at(0)});
      for (size_t i = 2; i < fields.size(); ++i)
        row.dice.push_back(data::parse_finite(fields[i]).value_or(NAN));
    }
    if (scores.classes.empty() || fields.size() != scores.classes.size() + 2) {
      throw InputError("{} is not as the run wrote it; remove it, and --resume writes it again",
                       path.string());
    }
  }
  return scores;
}

}  // namespace unet::tools
