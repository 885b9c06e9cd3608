#include "tools/report/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/console.h"
#include "tools/report/csv.h"

namespace unet::tools {
namespace {

size_t column_width(const std::string& name) { return std::max<size_t>(name.size(), 8) + 2; }

}  // namespace

History::History(const std::vector<std::string>& metrics)
    : score_names_{"train_loss", "valid_loss"} {
  score_names_.insert(score_names_.end(), metrics.begin(), metrics.end());
}

std::vector<std::optional<double>> History::scores(const EpochResult& result) const {
  std::vector<std::optional<double>> values{result.train_loss, result.valid_loss};
  values.insert(values.end(), result.metrics.begin(), result.metrics.end());
  values.resize(score_names_.size());
  return values;
}

std::string History::csv() const {
  std::string text = "epoch";
  for (const std::string& name : score_names_) text += ',' + csv_field(name);
  text += ",seconds,images_per_second\n";
  for (const EpochResult& row : rows_) {
    text += std::to_string(row.epoch);
    for (const std::optional<double>& value : scores(row)) {
      text += value ? fmt::format(",{:#.9g}", *value) : ",";
    }
    text += fmt::format(",{:#.7g},{:#.7g}\n", row.seconds, row.images_per_second);
  }
  return text;
}

std::string History::table_header() const {
  std::string line = "epoch";
  for (const std::string& name : score_names_)
    line += fmt::format("{:>{}}", name, column_width(name));
  return line + fmt::format("{:>9}{:>10}", "time", "images/s");
}

std::string History::table_row(const EpochResult& result) const {
  std::string line = fmt::format("{:>5}", result.epoch);
  const std::vector<std::optional<double>> values = scores(result);
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<double>& value = values[i];
    const std::string cell = !value         ? "-"
                             : *value < 1e3 ? fmt::format("{:.4f}", *value)
                                            : fmt::format("{:.2e}", *value);
    line += fmt::format("{:>{}}", cell, column_width(score_names_[i]));
  }
  return line + fmt::format("{:>9}{:>10}", format_duration(result.seconds),
                            format_rate(result.images_per_second));
}

}  // namespace unet::tools
