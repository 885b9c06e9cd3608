#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/image/class_list.h"
#include "core/notice.h"
#include "data/discover/codes.h"
#include "data/scan/mask_histogram.h"

namespace unet::data {

struct ScannedMask {
  std::filesystem::path path;
  MaskHistogram histogram;
  bool drawn = false;

  /// Its uses, by their stored values.
  std::vector<std::pair<int, const MaskHistogram::Use*>> stored(const MaskReading& reading) const;
};

/// The one reading of a set's masks, by the rules in docs/data.md. `ignore` has class names or
/// stored values. A line for each mask that the result does not suit is added to `faults`.
Labelling choose_labelling(std::span<const ScannedMask> masks, const Codes& codes,
                           const std::vector<std::string>& ignore, std::vector<std::string>& faults,
                           const Notice& warn);

}  // namespace unet::data
