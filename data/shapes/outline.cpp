#include "data/shapes/outline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace unet::data {
namespace {

constexpr size_t kRunsStart = 4;

/// The first pixel whose centre is at the position or beyond it.
int64_t first_from(double position, int64_t length) {
  return static_cast<int64_t>(
      std::clamp(std::ceil(position - 0.5), 0.0, static_cast<double>(length)));
}

void each_ring(std::span<double> numbers,
               const std::function<void(std::span<double> points, bool is_hole)>& visit) {
  while (!numbers.empty()) {
    const auto size = static_cast<size_t>(2 * std::abs(numbers[0]));
    visit(numbers.subspan(1, size), numbers[0] < 0);
    numbers = numbers.subspan(1 + size);
  }
}

/// Visits the runs that are on, cut into lines of `length`.
void each_run(std::span<const double> counts, int64_t length,
              const std::function<void(int64_t line, Interval)>& visit) {
  for (int64_t i = 0, at = 0; i < std::ssize(counts); ++i) {
    const int64_t end = at + static_cast<int64_t>(counts[i]);
    for (; i % 2 == 1 && at < end; at = (at / length + 1) * length)
      visit(at / length, {at % length, std::min(end - at / length * length, length)});
    at = end;
  }
}

}  // namespace

double area_of(const Annotation& annotation) {
  std::vector<double> numbers = annotation.numbers();
  double area = 0;
  switch (annotation.kind()) {
    case Annotation::kPolygons:
      each_ring(numbers, [&](std::span<double> p, bool is_hole) {
        double twice = 0;
        for (size_t i = 2; i + 2 < p.size(); i += 2)
          twice += (p[i] - p[0]) * (p[i + 3] - p[1]) - (p[i + 2] - p[0]) * (p[i + 1] - p[1]);
        area += std::abs(twice) / (is_hole ? -2 : 2);
      });
      break;
    case Annotation::kLines: break;
    case Annotation::kEllipse: return std::abs(M_PI * numbers[2] * numbers[3]);
    case Annotation::kRowRuns:
    case Annotation::kColumnRuns:
      for (size_t i = kRunsStart + 1; i < numbers.size(); i += 2) area += numbers[i];
  }
  return area;
}

Outline::Outline(const Annotation& annotation, const Projection& projection, Extent image,
                 double line_width)
    : image_(image), rows_{image.h, 0} {
  std::vector<double> numbers = annotation.numbers();
  const Affine& scale = projection.last_step();
  switch (annotation.kind()) {
    case Annotation::kPolygons:
    case Annotation::kLines:
      each_ring(numbers, [&](std::span<double> points, bool is_hole) {
        projection.to_pixels(points);
        if (annotation.kind() == Annotation::kLines) return add_line(points, line_width);
        part_ += int{!is_hole};
        add_polygon(points);
      });
      break;
    case Annotation::kEllipse:
      add_ellipse({numbers[0], numbers[1]}, {numbers[2], numbers[3]}, numbers[4], scale);
      break;
    case Annotation::kRowRuns: add_row_runs(numbers, scale); break;
    case Annotation::kColumnRuns: add_column_runs(numbers, scale); break;
  }
  std::ranges::sort(waiting_, std::greater(), [](const Edge& edge) { return edge.rows.first; });
}

void Outline::add_edge(Point from, Point to) {
  if (from.y > to.y) std::swap(from, to);
  const Interval rows{first_from(from.y, image_.h), first_from(to.y, image_.h)};
  if (rows.empty()) return;
  waiting_.push_back({rows, from, (to.x - from.x) / (to.y - from.y), part_});
  rows_ = {std::min(rows_.first, rows.first), std::max(rows_.end, rows.end)};
}

void Outline::add_polygon(std::span<const double> points) {
  for (size_t i = 0; i < points.size(); i += 2) {
    const size_t next = (i + 2) % points.size();
    add_edge({points[i], points[i + 1]}, {points[next], points[next + 1]});
  }
}

// A rectangle along each segment, and a disc on each point.
void Outline::add_line(std::span<const double> points, double width) {
  for (size_t i = 0; i < points.size(); i += 2) {
    const Point from{points[i], points[i + 1]};
    add_ellipse(from, {width / 2, width / 2}, 0, {});
    if (i + 2 == points.size()) break;
    const Point to{points[i + 2], points[i + 3]};
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    if (length == 0) continue;
    const Point side{(from.y - to.y) * width / (2 * length),
                     (to.x - from.x) * width / (2 * length)};
    ++part_;
    add_polygon(std::array{from.x + side.x, from.y + side.y, to.x + side.x, to.y + side.y,
                           to.x - side.x, to.y - side.y, from.x - side.x, from.y - side.y});
  }
}

// Exactly, with two edges for each row.
void Outline::add_ellipse(Point centre, Point radii, double radians, const Affine& scale) {
  ++part_;
  const double cos = std::cos(radians);
  const double sin = std::sin(radians);
  const double reach = std::hypot(radii.x * sin, radii.y * cos);
  if (reach == 0) return;
  const double lean = (radii.x * radii.x - radii.y * radii.y) * sin * cos / (reach * reach);
  const int64_t end = first_from((centre.y + reach) * scale.e, image_.h);
  for (int64_t row = first_from((centre.y - reach) * scale.e, image_.h); row < end; ++row) {
    const auto y = static_cast<double>(row);
    const double down = (y + 0.5) / scale.e - centre.y;
    const double half =
        radii.x * radii.y * std::sqrt(std::max(reach * reach - down * down, 0.0)) / (reach * reach);
    for (const double x : {centre.x + lean * down - half, centre.x + lean * down + half})
      add_edge({x * scale.a, y}, {x * scale.a, y + 1});
  }
}

void Outline::add_row_runs(std::span<const double> numbers, const Affine& scale) {
  each_run(numbers.subspan(kRunsStart), static_cast<int64_t>(numbers[2]),
           [&](int64_t row, Interval run) {
             const double y = numbers[1] + static_cast<double>(row);
             for (const int64_t column : {run.first, run.end}) {
               const double x = (numbers[0] + static_cast<double>(column)) * scale.a;
               add_edge({x, y * scale.e}, {x, (y + 1) * scale.e});
             }
           });
}

// An edge lies between two columns where just one of them is on: between the first and second of
// their runs' ends, the third and fourth, and so on.
void Outline::add_column_runs(std::span<const double> numbers, const Affine& scale) {
  std::vector<std::pair<int64_t, int64_t>> ends;
  each_run(numbers.subspan(kRunsStart), static_cast<int64_t>(numbers[3]),
           [&](int64_t column, Interval run) {
             for (const int64_t side : {column, column + 1})
               ends.insert(ends.end(), {{side, run.first}, {side, run.end}});
           });
  std::ranges::sort(ends);
  const auto point = [&](size_t i) {
    return Point{(numbers[0] + static_cast<double>(ends[i].first)) * scale.a,
                 (numbers[1] + static_cast<double>(ends[i].second)) * scale.e};
  };
  for (size_t i = 0; i < ends.size(); i += 2) add_edge(point(i), point(i + 1));
}

void Outline::add_runs(int64_t y, uint8_t label, std::vector<Run>& runs) {
  std::erase_if(active_, [y](const Edge& edge) { return edge.rows.end <= y; });
  for (; !waiting_.empty() && waiting_.back().rows.first <= y; waiting_.pop_back())
    active_.push_back(waiting_.back());
  crossings_.clear();
  for (const auto& [rows, start, slope, part] : active_)
    crossings_.emplace_back(part, start.x + (static_cast<double>(y) + 0.5 - start.y) * slope);
  std::ranges::sort(crossings_);
  for (size_t i = 0; i + 1 < crossings_.size(); i += 2) {
    const Run run{first_from(crossings_[i].second, image_.w),
                  first_from(crossings_[i + 1].second, image_.w), label};
    if (run.first < run.end) runs.push_back(run);
  }
}

}  // namespace unet::data
