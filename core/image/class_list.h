#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace unet {

struct ClassInfo {
  std::string name;
  int mask_value = 0;    ///< What the user's masks hold for it: a value, or a colour as 0xRRGGBB.
  bool ignored = false;  ///< It keeps its number and its logit, but no loss or metric counts it.

  bool operator==(const ClassInfo&) const = default;
};

/// A class's index here is its label.
using ClassList = std::vector<ClassInfo>;

/// How the pixels of a set's masks become stored values, and so classes. One serves the whole set.
struct MaskReading {
  enum Source : uint8_t {
    kValue,   ///< The grey level, or the palette index.
    kGrey,    ///< The grey level, also of a palette's entry.
    kColour,  ///< As 0xRRGGBB.
    kAlpha,
  };

  Source source = kValue;
  bool one_bit_is_white = false;  ///< The 1 of a 1-bit grey mask counts as 255.
  bool threshold = false;         ///< Class 1 is from 128 up, and class 0 below.
  std::vector<int> ignored;       ///< Stored values.
  bool one_is_white = false;      ///< So does the 1 of any mask.
  int background = 0;  ///< Its stored value, where classes overlap and it is none of them.

  bool operator==(const MaskReading&) const = default;
};

inline std::string join_names(const ClassList& classes) {
  std::string names;
  for (const ClassInfo& info : classes) names.append(names.empty() ? "" : ", ").append(info.name);
  return names;
}

}  // namespace unet
