#include "nn/objects/matching.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace unet {
namespace {

/// The pixels that a true object and a predicted one share, by their numbers.
using Overlaps = std::map<std::pair<uint32_t, uint32_t>, int64_t>;

Overlaps overlaps_of(const ObjectMap& truth, const ObjectMap& predicted) {
  Overlaps overlaps;
  for (int64_t layer = 0; layer < std::ssize(truth.layers); ++layer) {
    for (int64_t y = 0; y < truth.extent.h; ++y) {
      const std::vector<ObjectRun> truths = truth.runs(layer, y);
      const std::vector<ObjectRun> guesses = predicted.runs(layer, y);
      for (auto a = truths.begin(), b = guesses.begin(); a != truths.end() && b != guesses.end();) {
        const int64_t shared = int64_t{std::min(a->end, b->end)} - std::max(a->first, b->first);
        if (shared > 0) overlaps[{a->object, b->object}] += shared;
        ++(a->end < b->end ? a : b);
      }
    }
  }
  return overlaps;
}

/// What is known of one map's objects, by their numbers.
struct Tally {
  explicit Tally(const ObjectMap& map)
      : objects(map.objects), hidden(objects.size() + 1), matched(objects.size() + 1) {}

  uint8_t label(uint32_t number) const { return objects[number - 1].label; }
  int64_t seen(uint32_t number) const { return objects[number - 1].area - hidden[number]; }

  void count_rest(std::span<ObjectCounts> by_class, int64_t ObjectCounts::*count) const {
    for (uint32_t number = 1; number <= objects.size(); ++number) {
      if (!matched[number] && seen(number) >= hidden[number]) ++(by_class[label(number)].*count);
    }
  }

  const std::vector<Object>& objects;
  std::vector<int64_t> hidden;  ///< Its pixels that the other map has no data for.
  std::vector<bool> matched;
};

double share(int64_t part, int64_t all) {
  return static_cast<double>(part) / static_cast<double>(all);
}

}  // namespace

ObjectCounts& ObjectCounts::operator+=(const ObjectCounts& other) {
  return *this = {found + other.found, missed + other.missed, spurious + other.spurious};
}

double ObjectCounts::precision() const { return share(found, found + spurious); }
double ObjectCounts::recall() const { return share(found, found + missed); }
double ObjectCounts::f1() const { return share(2 * found, 2 * found + missed + spurious); }

void match_objects(const ObjectMap& truth, const ObjectMap& predicted,
                   std::span<ObjectCounts> by_class) {
  const Overlaps overlaps = overlaps_of(truth, predicted);
  Tally truths(truth);
  Tally guesses(predicted);
  for (const auto& [pair, shared] : overlaps) {
    if (pair.second == ObjectRun::kNoData) truths.hidden[pair.first] = shared;
    if (pair.first == ObjectRun::kNoData) guesses.hidden[pair.second] = shared;
  }
  for (const auto& [pair, shared] : overlaps) {
    const auto [a, b] = pair;
    if (a == ObjectRun::kNoData || b == ObjectRun::kNoData || truths.matched[a] ||
        guesses.matched[b] || truths.label(a) != guesses.label(b) ||
        2 * shared < truths.seen(a) + guesses.seen(b) - shared)
      continue;
    truths.matched[a] = guesses.matched[b] = true;
    ++by_class[truths.label(a)].found;
  }
  truths.count_rest(by_class, &ObjectCounts::missed);
  guesses.count_rest(by_class, &ObjectCounts::spurious);
}

}  // namespace unet
