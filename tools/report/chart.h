#pragma once

#include <string>
#include <utility>
#include <vector>

namespace unet::tools {

struct Curve {
  std::string name;
  std::vector<double> values;  ///< From position 1 on. NaN leaves a gap.
};

struct Abscissa {
  std::string name = "epoch";
  /// Labels by position, counted from 1. With none, round positions label themselves.
  std::vector<std::pair<double, std::string>> marks;
};

/// A figure with the curves as inline SVG, and their names. Empty if there is nothing to draw. The
/// scale is logarithmic if the values are positive and lie far apart.
std::string chart(const std::vector<Curve>& curves, const Abscissa& abscissa = {});

}  // namespace unet::tools
