#pragma once

#include <string>
#include <vector>

namespace unet {

struct ClassInfo {
  std::string name;
  int mask_value = 0;    ///< What the user's masks hold for it.
  bool ignored = false;  ///< It keeps its number and its logit, but no loss or metric counts it.

  bool operator==(const ClassInfo&) const = default;
};

/// A class's index here is its label.
using ClassList = std::vector<ClassInfo>;

inline std::string join_names(const ClassList& classes) {
  std::string names;
  for (const ClassInfo& info : classes) names.append(names.empty() ? "" : ", ").append(info.name);
  return names;
}

}  // namespace unet
