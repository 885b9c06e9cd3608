#include "nn/objects/instance_links.h"

#include <algorithm>
#include <array>
#include <utility>

namespace unet {
namespace {

/// For each pixel of some rows, the way to its core. A margin of background lies round them.
class Ways {
 public:
  Ways(std::span<const Decision> pixels, int64_t width)
      : pitch_(width + 2),
        steps_{-pitch_, -1, 1, pitch_, -pitch_ - 1, -pitch_ + 1, pitch_ - 1, pitch_ + 1},
        ways_((std::ssize(pixels) / width + 2) * pitch_, kOutside) {
    std::vector<int64_t> candidates;
    for (int64_t y = 0; y < std::ssize(pixels) / width; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const Decision::State state = pixels[y * width + x].state;
        if (state == Decision::kInside) ways_[place(y, x)] = kCore;
        if (state != Decision::kBoundary) continue;
        ways_[place(y, x)] = kLost;
        candidates.push_back(place(y, x));
      }
    }
    for (int64_t step = 0; step < InstanceLinker::kReach; ++step) candidates = grow(candidates);
  }

  uint8_t links(int64_t y, int64_t x) const {
    const int64_t own = place(y, x);
    if (ways_[own] == kOutside) return 0;
    uint8_t bits = 0;
    for (const auto& [way, bit] :
         {std::pair{0, kLinkUp}, {1, kLinkLeft}, {4, kLinkUpLeft}, {5, kLinkUpRight}}) {
      const int64_t other = own + steps_[way];
      // Cores that only meet at a corner are two.
      const bool alike =
          ways_[own] == ways_[other] && (ways_[own] == kLost || (ways_[own] == kCore && way < 4));
      if (alike || leads(own, other) || leads(other, own)) bits |= bit;
    }
    return bits;
  }

 private:
  // Below these, a value is the index of the first step.
  enum : uint8_t { kCore = 8, kLost, kOutside };

  int64_t place(int64_t y, int64_t x) const { return (y + 1) * pitch_ + x + 1; }
  bool leads(int64_t from, int64_t to) const {
    return ways_[from] < kCore && from + steps_[ways_[from]] == to;
  }

  /// Gives a way to those that have a neighbour with one, and returns the next candidates.
  std::vector<int64_t> grow(std::span<const int64_t> candidates) {
    std::vector<std::pair<int64_t, uint8_t>> found;
    for (const int64_t own : candidates) {
      const auto* step =
          std::ranges::find_if(steps_, [&](int64_t to) { return ways_[own + to] <= kCore; });
      if (step != steps_.end()) found.emplace_back(own, step - steps_.begin());
    }
    for (const auto& [own, way] : found) ways_[own] = way;
    std::vector<int64_t> next;
    for (const auto& [own, way] : found) {
      for (const int64_t step : steps_) {
        if (ways_[own + step] != kLost) continue;
        ways_[own + step] = kOutside;  // So that it is listed once.
        next.push_back(own + step);
      }
    }
    for (const int64_t own : next) ways_[own] = kLost;
    return next;
  }

  int64_t pitch_;
  std::array<int64_t, 8> steps_;  // The straight ones first, since they are shorter.
  std::vector<uint8_t> ways_;
};

/// A row's links also need the ways of the row above.
constexpr int64_t kHalo = InstanceLinker::kReach + 1;
constexpr int64_t kRowsAtOnce = 192;

}  // namespace

void InstanceLinker::add_row(std::span<const Decision> row) {
  held_.insert(held_.end(), row.begin(), row.end());
  const int64_t end = top_ + std::ssize(held_) / extent_.w;
  if (end == extent_.h) return pass_on(end);
  if (end - kHalo - passed_ == kRowsAtOnce) pass_on(end - kHalo);
}

void InstanceLinker::pass_on(int64_t end) {
  const int64_t width = extent_.w;
  const Ways ways(held_, width);
  std::vector<uint8_t> links(width);
  for (; passed_ < end; ++passed_) {
    for (int64_t x = 0; x < width; ++x) links[x] = ways.links(passed_ - top_, x);
    finder_.add_row(std::span(held_).subspan((passed_ - top_) * width, width), links);
  }
  const int64_t done = std::max<int64_t>(end - kHalo - top_, 0);
  held_.erase(held_.begin(), held_.begin() + done * width);
  top_ += done;
}

}  // namespace unet
