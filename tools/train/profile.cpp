#include "tools/train/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.h"
#include "core/json.h"

namespace unet::tools {
namespace {

struct Row {
  std::string name;
  int64_t calls = 0;
  double seconds = 0;
  Work work;
};

std::vector<Row> rows_of(const std::vector<TimedSpan>& spans) {
  std::map<std::string, Row> by_name;
  const auto row_of = [&](const TimedSpan& span) -> Row& {
    const std::string name = span.parent ? span.name : "everything else";
    return by_name.try_emplace(name, Row{name}).first->second;
  };
  for (const TimedSpan& span : spans) {
    Row& row = row_of(span);
    ++row.calls;
    row.seconds += span.seconds;
    row.work += span.work;
    if (!span.parent) continue;
    Row& outer = row_of(spans[*span.parent]);
    outer.seconds -= span.seconds;
    outer.work = outer.work - span.work;
  }
  std::vector<Row> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, row] : by_name) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), &Row::seconds);
  return rows;
}

std::string rate(int64_t amount, double seconds) {
  return amount > 0 && seconds > 0
             ? fmt::format("{:.1f}", static_cast<double>(amount) / seconds / 1e9)
             : "";
}

}  // namespace

std::vector<std::string> profile_table(const std::vector<TimedSpan>& spans) {
  double steps = 0;
  double seconds = 0;
  for (const TimedSpan& span : spans) {
    if (span.parent) continue;
    ++steps;
    seconds += span.seconds;
  }
  constexpr auto kLayout = "{:<36}{:>7}{:>11}{:>8}{:>11}{:>9}";
  std::vector<std::string> lines{
      fmt::format("a step takes {:.2f} ms, over {} of them:", 1e3 * seconds / steps, steps),
      fmt::format(kLayout, "op", "calls", "ms", "share", "GFLOP/s", "GB/s")};
  for (const Row& row : rows_of(spans)) {
    lines.push_back(fmt::format(
        kLayout, printable(row.name), fmt::format("{:.4g}", static_cast<double>(row.calls) / steps),
        fmt::format("{:.3f}", 1e3 * row.seconds / steps),
        fmt::format("{:.1f}%", 100 * row.seconds / seconds), rate(row.work.flops, row.seconds),
        rate(row.work.kernel_bytes, row.seconds)));
    lines.back().erase(lines.back().find_last_not_of(' ') + 1);
  }
  return lines;
}

std::string trace_json(const std::vector<TimedSpan>& spans) {
  // In quarters of a microsecond, which add up exactly, so that spans still nest.
  const auto microseconds = [](double seconds) { return std::round(4e6 * seconds) / 4; };
  Json events = Json::array();
  for (const TimedSpan& span : spans) {
    events.push_back({{"name", span.name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", microseconds(span.start)},
                      {"dur", microseconds(span.start + span.seconds) - microseconds(span.start)},
                      {"args",
                       {{"flops", span.work.flops},
                        {"kernel_bytes", span.work.kernel_bytes},
                        {"launches", span.work.launches}}}});
  }
  return dump_json(Json{{"traceEvents", events}});
}

}  // namespace unet::tools
