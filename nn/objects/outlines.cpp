#include "nn/objects/outlines.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace unet {
namespace {

struct RowRun {
  uint32_t y, first, end;
};

/// Traces one object. Run r has two sides: 2r is its left one, which a ring follows upwards, and
/// 2r + 1 its right one, which it follows downwards.
class Tracer {
 public:
  explicit Tracer(std::vector<RowRun> runs)
      : runs_(std::move(runs)), next_(2 * runs_.size()), parts_(runs_.size()) {
    std::iota(parts_.begin(), parts_.end(), 0);
    // An object is connected, so it has a run in every row between its first and its last.
    Interval above;
    for (uint32_t y = runs_[0].y; y <= runs_.back().y + 1; ++y) {
      Interval below{above.end, above.end};
      while (below.end < std::ssize(runs_) && runs_[below.end].y == y) ++below.end;
      link_rows(y, std::exchange(above, below), below);
    }
  }

  std::vector<Polygon> polygons() {
    std::vector<Polygon> all;
    std::unordered_map<int64_t, size_t> by_part;
    for (int64_t start = 0; start < std::ssize(next_); ++start) {
      if (next_[start] == kDone) continue;
      const auto [place, is_new] = by_part.try_emplace(part_of(start / 2), all.size());
      if (is_new) all.emplace_back(1);
      add_rings(follow(start), all[place->second]);
    }
    return all;
  }

 private:
  static constexpr int64_t kDone = -1;

  static bool is_left(int64_t side) { return side % 2 == 0; }
  uint32_t x_of(int64_t side) const {
    return is_left(side) ? runs_[side / 2].first : runs_[side / 2].end;
  }

  int64_t part_of(int64_t run) {
    while (parts_[run] != run) run = parts_[run] = parts_[parts_[run]];
    return run;
  }

  /// Between two rows, the outline runs from every other side to the next.
  void link_rows(uint32_t y, Interval above, Interval below) {
    sides_.resize(2 * (below.end - above.first));
    std::iota(sides_.begin(), sides_.end(), 2 * above.first);
    // Where two pixels meet at a corner, the one that ends there comes first, which parts them.
    std::ranges::inplace_merge(sides_, sides_.begin() + 2 * above.size(), {},
                               [&](int64_t side) { return std::pair(x_of(side), is_left(side)); });
    for (size_t i = 0; i < sides_.size(); i += 2) {
      const int64_t a = sides_[i];
      const int64_t b = sides_[i + 1];
      const bool a_arrives = is_left(a) == (a / 2 >= below.first);
      next_[a_arrives ? a : b] = a_arrives ? b : a;
      if (i > 0 && x_of(sides_[i - 1]) == x_of(a)) pinches_.push_back({y, x_of(a)});
    }
    for (int64_t a = above.first, b = below.first; a < above.end && b < below.end;) {
      if (runs_[a].first < runs_[b].end && runs_[b].first < runs_[a].end)
        parts_[part_of(b)] = part_of(a);
      ++(runs_[a].end < runs_[b].end ? a : b);
    }
  }

  Ring follow(int64_t side) {
    Ring ring;
    while (next_[side] != kDone) {
      const int64_t next = std::exchange(next_[side], kDone);
      const uint32_t y = runs_[side / 2].y + (is_left(side) ? 0 : 1);
      if (x_of(next) != x_of(side)) ring.insert(ring.end(), {{y, x_of(side)}, {y, x_of(next)}});
      side = next;
    }
    return ring;
  }

  /// Where the way comes to a corner again, the loop in between is a ring of its own.
  void add_rings(const Ring& way, Polygon& polygon) const {
    Ring rest;
    std::map<Corner, int64_t> met;
    for (const Corner& corner : way) {
      if (std::ranges::binary_search(pinches_, corner)) {
        if (const auto [first, is_new] = met.try_emplace(corner, std::ssize(rest)); !is_new) {
          add_ring({rest.begin() + first->second, rest.end()}, polygon);
          rest.resize(first->second);
        }
      }
      rest.push_back(corner);
    }
    add_ring(std::move(rest), polygon);
  }

  static void add_ring(Ring ring, Polygon& polygon) {
    // From its top left corner, a clockwise ring goes to the right.
    std::ranges::rotate(ring, std::ranges::min_element(ring));
    (ring[1].y == ring[0].y ? polygon[0] : polygon.emplace_back()) = std::move(ring);
  }

  std::vector<RowRun> runs_;
  std::vector<int64_t> next_;    // By side.
  std::vector<int64_t> parts_;   // By run: a forest, whose trees are joined by the pixels' sides.
  std::vector<Corner> pinches_;  // In order: where two pixels meet only at a corner.
  std::vector<int64_t> sides_;
};

}  // namespace

void trace_outlines(const ObjectMap& map,
                    const std::function<void(uint32_t object, std::vector<Polygon>)>& take) {
  std::unordered_map<uint32_t, std::vector<RowRun>> open;
  for (int64_t layer = 0; layer < std::ssize(map.layers); ++layer) {
    for (uint32_t y = 0; y < map.extent.h; ++y) {
      std::vector<uint32_t> ending;
      for (const auto& [first, end, object, label] : map.runs(layer, y)) {
        if (object == ObjectRun::kNoData) continue;
        std::vector<RowRun>& own = open[object];
        const bool in_row = !own.empty() && own.back().y == y;
        if (in_row && own.back().end == first) {
          own.back().end = end;
        } else {
          own.push_back({y, first, end});
        }
        const Rect& box = map.objects[object - 1].box;
        if (!in_row && y + 1 == box.top + box.h) ending.push_back(object);
      }
      for (const uint32_t object : ending)
        take(object, Tracer(std::move(open.extract(object).mapped())).polygons());
    }
  }
}

}  // namespace unet
