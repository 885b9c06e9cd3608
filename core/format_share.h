#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace unet {

/// A percentage that shows a rare class too, such as "12.3%" or "0.004%".
inline std::string format_share(double share) {
  const int places = share > 0 ? static_cast<int>(std::ceil(-std::log10(100 * share))) : 1;
  return fmt::format("{:.{}f}%", 100 * share, std::max(places, 1));
}

}  // namespace unet
