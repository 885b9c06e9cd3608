#include "data/scan/mask_kinds.h"

#include <fmt/format.h>

#include <algorithm>

namespace unet::data {
namespace {

constexpr int kFull = 255;

}  // namespace

void ValueUse::add(const MaskHistogram::Use& use) {
  *this = {pixels + use.pixels, solid + use.patches.solid, fills_square || use.fills_square};
}

bool is_black_and_white(const ValueCounter& values) {
  return values.contains(kFull) && values.size() == 1 + values.count(0);
}

bool is_soft(const ValueCounter& values, bool lossy) {
  constexpr int kNoise = 8;
  int64_t all = 0;
  int64_t extreme = 0;
  bool has_light = false;
  for (const auto& [value, use] : values) {
    const bool between = value > kNoise && value < kFull - kNoise;
    if (between && use.fills_square) return false;
    all += use.pixels;
    extreme += between || value > kFull + kNoise ? 0 : use.pixels;
    has_light = has_light || (value >= 128 && value < kFull);
  }
  return (values.size() > 16 || lossy) && 2 * extreme > all && has_light;
}

bool has_blended_edges(const ValueCounter& values) {
  constexpr int64_t kMinThinValues = 8;
  int64_t thin = 0;
  int64_t thin_pixels = 0;
  int64_t all_pixels = 0;
  for (const auto& [value, use] : values) {
    const bool is_thin = 8 * use.solid < use.pixels;
    thin += int{is_thin};
    thin_pixels += is_thin ? use.pixels : 0;
    all_pixels += use.pixels;
  }
  const int64_t solid = std::ssize(values) - thin;
  return thin >= kMinThinValues && solid >= 2 && thin > solid && 2 * thin_pixels < all_pixels;
}

bool mixes_one_and_white(std::span<const ScannedMask> masks, const MaskReading& reading,
                         const Notice& warn) {
  const ScannedMask* with_one = nullptr;
  const ScannedMask* with_white = nullptr;
  for (const ScannedMask& mask : masks) {
    for (const auto& [stored, use] : mask.stored(reading)) {
      if (stored == 0 || stored == kNoDataValue) continue;
      if (stored != 1 && stored != kFull) return false;
      (stored == 1 ? with_one : with_white) = &mask;
    }
    if (with_one == &mask && with_white == &mask) return false;
  }
  if (with_one == nullptr || with_white == nullptr) return false;
  warn(
      fmt::format("{} is of 0 and 1, and {} of 0 and 255; both 1 and 255 are taken as class 1, "
                  "unless you pass --ignore 255",
                  with_one->path.string(), with_white->path.string()));
  return true;
}

bool numbers_objects(std::span<const ScannedMask> masks, const MaskReading& reading) {
  constexpr int64_t kMinObjects = 8;
  int64_t most = 0;
  int64_t all = 0;
  int64_t single = 0;
  for (const ScannedMask& mask : masks) {
    const int64_t before = all;
    for (const auto& [stored, use] : mask.stored(reading)) {
      if (stored <= 0) continue;
      ++all;
      single += int{use->patches.all == 1};
    }
    most = std::max(most, all - before);
  }
  return most >= kMinObjects && 10 * single >= 9 * all;
}

}  // namespace unet::data
