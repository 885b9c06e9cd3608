#include "tools/report/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>
#include "core/format.h"
#include "tools/report/html.h"

namespace unet::tools {
namespace {

constexpr double kLeft = 52;
constexpr double kRight = 505;
constexpr double kTop = 10;
constexpr double kBottom = 235;
/// Okabe and Ito's, which stay apart for the colour-blind.
constexpr std::array<std::string_view, 7> kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                   "#e69f00", "#56b4e9", "#888888"};

/// Round numbers between two, at most about six.
std::vector<double> ticks(double min, double max, double min_step) {
  const double rough = (max - min) / 6;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double factor = rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10;
  const double step = std::max(factor * power, min_step);
  std::vector<double> values;
  for (int64_t i = std::llround(std::ceil(min / step)); static_cast<double>(i) * step <= max; ++i)
    values.push_back(static_cast<double>(i) * step);
  return values;
}

struct Axes {
  double length = 2;
  double min = INFINITY;
  double max = -INFINITY;
  bool logarithmic = false;

  explicit Axes(const std::vector<Curve>& curves) {
    for (const Curve& curve : curves) {
      length = std::max(length, static_cast<double>(curve.values.size()));
      for (const double value : curve.values) {
        if (!std::isfinite(value)) continue;
        min = std::min(min, value);
        max = std::max(max, value);
      }
    }
    if (empty()) return;
    logarithmic = min > 0 && max > 100 * min;
    const double margin =
        std::max({0.06 * (scaled(max) - scaled(min)), 1e-3 * std::abs(scaled(max)), 1e-4});
    min = scaled(min) - margin;
    max = scaled(max) + margin;
  }

  bool empty() const { return min > max; }
  double scaled(double value) const { return logarithmic ? std::log10(value) : value; }
  double x(double at) const { return kLeft + 8 + (at - 1) / (length - 1) * (kRight - kLeft - 16); }
  double y(double level) const { return kBottom - (level - min) / (max - min) * (kBottom - kTop); }

  std::string grid(Abscissa abscissa) const {
    std::string svg;
    for (const double level : ticks(min, max, logarithmic ? 1 : 0)) {
      svg += fmt::format(
          R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:.4g}</text>)",
          kLeft, y(level), kRight, kLeft - 6, logarithmic ? std::pow(10, level) : level);
    }
    if (abscissa.marks.empty()) {
      for (const double at : ticks(1, length, 1))
        abscissa.marks.emplace_back(at, fmt::format("{:.0f}", at));
    }
    for (const auto& [at, label] : abscissa.marks) {
      if (at <= length)
        svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(at),
                           kBottom + 18, escaped(label));
    }
    return svg + fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", kLeft - 12,
                             kBottom + 18, escaped(abscissa.name));
  }

  std::string line(const Curve& curve, std::string_view colour) const {
    constexpr size_t kMaxDots = 60;
    std::string path;
    std::string dots;
    bool joined = false;
    for (size_t i = 0; i < curve.values.size(); ++i) {
      const double value = curve.values[i];
      const bool follows = std::exchange(joined, std::isfinite(value));
      if (!joined) continue;
      const auto [at_x, at_y] = std::pair(x(static_cast<double>(i + 1)), y(scaled(value)));
      path += fmt::format("{}{:.1f} {:.1f}", follows ? 'L' : 'M', at_x, at_y);
      if (curve.values.size() > kMaxDots && follows) continue;
      dots +=
          fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}: {:.4g}</title></circle>)",
                      at_x, at_y, i + 1, value);
    }
    return fmt::format(R"(<g fill="{0}"><path class="curve" stroke="{0}" d="{1}"/>{2}</g>)", colour,
                       path, dots);
  }
};

}  // namespace

std::string chart(const std::vector<Curve>& curves, const Abscissa& abscissa) {
  const Axes axes(curves);
  if (axes.empty()) return "";
  std::string svg = axes.grid(abscissa);
  std::string legend;
  for (size_t i = 0; i < curves.size(); ++i) {
    if (std::ranges::none_of(curves[i].values, [](double v) { return std::isfinite(v); })) continue;
    const std::string_view colour = kColours[i % kColours.size()];
    svg += axes.line(curves[i], colour);
    legend += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour,
                          escaped(curves[i].name));
  }
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 510 260" role="img">{}</svg></figure>)",
      legend, svg);
}

}  // namespace unet::tools
