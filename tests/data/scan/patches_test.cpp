#include "data/scan/patches.h"

#include <gtest/gtest.h>

#include "core/random.h"

namespace unet::test {
namespace {

constexpr int64_t kSide = 24;

/// Clears a patch, and returns its pixels.
int64_t flood(std::vector<bool>& on, int64_t y, int64_t x) {
  if (std::min(y, x) < 0 || std::max(y, x) >= kSide || !on[y * kSide + x]) return 0;
  on[y * kSide + x] = false;
  int64_t pixels = 1;
  for (int64_t i = 0; i < 9; ++i) pixels += flood(on, y + i / 3 - 1, x + i % 3 - 1);
  return pixels;
}

TEST(Patches, AreThoseOfAFloodFill) {
  for (int seed = 0; seed < 50; ++seed) {
    std::vector<bool> on(kSide * kSide);
    data::PatchCounter counter;
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      on[i] = Random(seed).uniform(i) < seed / 80.0;
      if (on[i]) counter.add(i / kSide, i % kSide, i % kSide + 1, false);
    }
    int64_t all = 0;
    int64_t objects = 0;
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      const int64_t pixels = flood(on, i / kSide, i % kSide);
      all += int{pixels > 0};
      objects += int{pixels >= data::PatchCounts::kMinObjectPixels};
    }
    const data::PatchCounts counts = counter.finish();
    EXPECT_EQ(std::tuple(counts.all, counts.objects, counts.erased),
              std::tuple(all, objects, objects));
  }
}

}  // namespace
}  // namespace unet::test
