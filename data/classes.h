#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/class_list.h"

namespace unet::data {

struct ValueUse {
  int64_t pixels = 0;
  std::filesystem::path example;  ///< The first mask that has the value.
};

/// The values that a set's masks hold.
using ValueCensus = std::map<int, ValueUse>;

/// One reading of mask values, for the whole set.
struct Labelling {
  ClassList classes;
  /// The label of each of the 65,536 values: a class, kIgnoredLabel, or -1 for one that is neither.
  std::vector<int16_t> label_of;
};

/// `codes` are class names, or empty; `ignore` has class names or stored values. The rules are in
/// docs/training.md. Throws InputError, naming a mask, if a value is not covered.
Labelling choose_labelling(const ValueCensus& census, const std::vector<std::string>& codes,
                           const std::vector<std::string>& ignore);

}  // namespace unet::data
