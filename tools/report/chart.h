#pragma once

#include <string>
#include <vector>

namespace unet::tools {

struct Curve {
  std::string name;
  std::vector<double> values;  ///< From epoch 1 on. NaN leaves a gap.
};

/// A figure with the curves as inline SVG, and their names. Empty if there is nothing to draw. The
/// scale is logarithmic if the values are positive and lie far apart.
std::string chart(const std::vector<Curve>& curves);

}  // namespace unet::tools
