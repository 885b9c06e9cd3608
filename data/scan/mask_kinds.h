// The kinds of masks whose values are not simply classes. The rules are in docs/data.md.
#pragma once

#include <map>
#include <span>

#include "data/scan/classes.h"

namespace unet::data {

/// Of one stored value, over a set.
struct ValueUse {
  int64_t pixels = 0;
  int64_t solid = 0;  ///< See PatchCounts.
  bool fills_square = false;

  void add(const MaskHistogram::Use& use);
};
using ValueCounter = std::map<int, ValueUse>;

bool is_black_and_white(const ValueCounter& values);

/// Black and white but for soft edges or a JPEG's noise, with no sign of a third class.
bool is_soft(const ValueCounter& values, bool lossy);

/// Several values fill areas, and many more only form lines.
bool has_blended_edges(const ValueCounter& values);

/// Some masks are of 0 and 1, the others of 0 and 255, and none has both. It then warns.
bool mixes_one_and_white(std::span<const ScannedMask> masks, const MaskReading& reading,
                         const Notice& warn);

/// There are many values, and nearly each is one patch in each mask that has it.
bool numbers_objects(std::span<const ScannedMask> masks, const MaskReading& reading);

}  // namespace unet::data
