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

/// Whether it is `background`, in any case and perhaps between underscores. The first of a list may
/// also be `bg`.
inline bool names_background(std::string name, bool is_first = false) {
  name.erase(name.find_last_not_of("_ ") + 1);
  name.erase(0, name.find_first_not_of("_ "));
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name == "background" || (is_first && name == "bg");
}

/// The first class with such a name; or else the one that is 0 or black in the masks; or the first.
inline uint8_t background_of(const ClassList& classes) {
  for (const bool by_name : {true, false}) {
    for (size_t c = 0; c < classes.size(); ++c) {
      if (by_name ? names_background(classes[c].name, c == 0) : classes[c].mask_value == 0)
        return static_cast<uint8_t>(c);
    }
  }
  return 0;
}

inline std::string join_names(const ClassList& classes) {
  std::string names;
  for (const ClassInfo& info : classes) names.append(names.empty() ? "" : ", ").append(info.name);
  return names;
}

}  // namespace unet
