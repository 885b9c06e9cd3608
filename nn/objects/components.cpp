#include "nn/objects/components.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace unet {

void link_equal_keys(std::span<const uint32_t> above, std::span<const uint32_t> keys,
                     std::span<uint8_t> links) {
  const int64_t width = std::ssize(keys);
  std::ranges::fill(links, 0);
  const auto link = [&](std::span<const uint32_t> others, int64_t step, Link bit) {
    for (int64_t x = std::max<int64_t>(-step, 0); x < std::min(width, width - step); ++x)
      links[x] |= keys[x] == others[x + step] ? bit : 0;
  };
  link(keys, -1, kLinkLeft);
  if (above.empty()) return;
  link(above, -1, kLinkUpLeft);
  link(above, 0, kLinkUp);
  link(above, 1, kLinkUpRight);
}

void ComponentFinder::Sums::add(const Sums& other) {
  if (area == 0) return static_cast<void>(*this = other);
  area += other.area;
  x += other.x;
  y += other.y;
  probability += other.probability;
  rows = {std::min(rows.first, other.rows.first), std::max(rows.end, other.rows.end)};
  columns = {std::min(columns.first, other.columns.first),
             std::max(columns.end, other.columns.end)};
  lead += label == other.label ? other.lead : -other.lead;
  if (lead >= 0) return;
  label = other.label;
  lead = -lead;
}

uint32_t ComponentFinder::root_of(uint32_t number) {
  while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
  return number;
}

/// Of a root, or 0, and any other.
uint32_t ComponentFinder::join(uint32_t number, uint32_t other) {
  other = root_of(other);
  if (number == 0 || number == other) return other;
  const auto [first, second] = std::minmax(number, other);
  parents_[second] = first;
  sums_.at(first).add(sums_.extract(second).mapped());
  return first;
}

uint32_t ComponentFinder::number_for(std::span<const uint8_t> links, Interval columns) {
  uint32_t number = 0;
  uint32_t last_met = 0;
  for (int64_t x = columns.first; x < columns.end; ++x) {
    for (const auto& [bit, step] : {std::pair{kLinkUpLeft, -1}, {kLinkUp, 0}, {kLinkUpRight, 1}}) {
      if ((links[x] & bit) == 0 || above_[x + step] == last_met) continue;
      last_met = above_[x + step];
      number = join(number, last_met);
    }
  }
  if (number != 0) return number;
  if (parents_.size() == UINT32_MAX) throw InputError("the mask has billions of separate parts");
  return parents_.emplace_back(parents_.size());
}

void ComponentFinder::add_run(std::span<const Decision> row, Interval columns, uint32_t number) {
  const int64_t y = std::ssize(layer_.row_ends);
  const auto [first, end] = columns;
  const uint8_t label = row[first].label;
  runs_.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(end), number, label});
  if (number == ObjectRun::kNoData) return;
  const int64_t area = end - first;
  Sums sums{area, (first + end - 1) * area / 2, y * area, 0, {y, y + 1}, columns, label, area};
  for (int64_t x = first; x < end; ++x) sums.probability += row[x].probability;
  sums_[number].add(sums);
  std::fill(here_.begin() + first, here_.begin() + end, number);
}

void ComponentFinder::add_row(std::span<const Decision> row, std::span<const uint8_t> links) {
  const int64_t width = std::ssize(row);
  runs_.clear();
  for (int64_t first = 0, end = 1; first < width; first = end++) {
    if (row[first].state == Decision::kBackground) continue;
    if (row[first].state == Decision::kNoData) {
      while (end < width && row[end].state == Decision::kNoData) ++end;
      add_run(row, {first, end}, ObjectRun::kNoData);
      continue;
    }
    while (end < width && row[end].is_object() && (links[end] & kLinkLeft) != 0) ++end;
    const uint32_t number = number_for(links, {first, end});
    for (int64_t x = first + 1, start = first; x <= end; ++x) {
      if (x == end || row[x].label != row[start].label)
        add_run(row, {std::exchange(start, x), x}, number);
    }
  }
  layer_.row_ends.push_back(layer_.runs->append(std::as_bytes(std::span(runs_))).end);
  std::swap(above_, here_);
}

void ComponentFinder::finish(int64_t min_area, ObjectMap& map) {
  // A parent comes before its children, so each entry can become its final number in place.
  std::vector<uint32_t>& numbers = parents_;
  for (uint32_t number = 1; number < numbers.size(); ++number) {
    if (numbers[number] != number) {
      numbers[number] = numbers[numbers[number]];
      continue;
    }
    const Sums sums = sums_.extract(number).mapped();
    numbers[number] = 0;
    if (sums.area < min_area) continue;
    const auto mean = [&](int64_t sum) {
      return static_cast<double>(sum) / static_cast<double>(sums.area);
    };
    map.objects.push_back(
        {.area = sums.area,
         .x = mean(sums.x),
         .y = mean(sums.y),
         .box = {sums.rows.first, sums.columns.first, sums.rows.size(), sums.columns.size()},
         .confidence = static_cast<float>(mean(sums.probability) / Decision::kCertain),
         .label = sums.label});
    numbers[number] = map.objects.size();
  }
  layer_.numbers = std::move(numbers);
  map.layers.push_back(std::move(layer_));
}

}  // namespace unet
