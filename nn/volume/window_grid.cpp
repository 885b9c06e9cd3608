#include "nn/volume/window_grid.h"

#include <algorithm>
#include <cmath>

namespace unet {

WindowGrid::WindowGrid(const Index3& volume, const Index3& patch) : patch(patch) {
  for (int axis = 0; axis < 3; ++axis) {
    size[axis] = std::max(volume[axis], patch[axis]);
    padding[axis] = (size[axis] - volume[axis]) / 2;
    const int64_t last = size[axis] - patch[axis];
    const int64_t steps = patch[axis] == 1 ? last : ceil_div(2 * last, patch[axis]);
    const double step = steps > 0 ? static_cast<double>(last) / static_cast<double>(steps) : 0;
    starts[axis].resize(steps + 1);
    for (int64_t i = 0; i <= steps; ++i)
      starts[axis][i] = std::llrint(step * static_cast<double>(i));
  }
}

std::vector<Index3> WindowGrid::windows_in(Interval rows) const {
  std::vector<Index3> windows;
  for (int64_t z = 0; z < std::ssize(starts[0]); ++z) {
    for (int64_t y = 0; y < std::ssize(starts[1]); ++y) {
      if (rows.within({starts[1][y], starts[1][y] + patch[1]}).empty()) continue;
      for (int64_t x = 0; x < std::ssize(starts[2]); ++x) windows.push_back({z, y, x});
    }
  }
  return windows;
}

Index3 WindowGrid::corner(const Index3& window) const {
  return {starts[0][window[0]], starts[1][window[1]], starts[2][window[2]]};
}

std::vector<float> WindowGrid::weights() const {
  std::vector<float> shares;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t side = patch[axis];
    const auto gaussian = [side, centre = side / 2](int64_t i) {
      const double deviations = 8 * static_cast<double>(i - centre) / static_cast<double>(side);
      return std::exp(-deviations * deviations / 2);
    };
    std::vector<double> totals(size[axis]);
    for (const int64_t start : starts[axis]) {
      for (int64_t i = 0; i < side; ++i) totals[start + i] += gaussian(i);
    }
    for (const int64_t start : starts[axis]) {
      for (int64_t i = 0; i < side; ++i)
        shares.push_back(static_cast<float>(gaussian(i) / totals[start + i]));
    }
  }
  return shares;
}

Index3 WindowGrid::weights_of(const Index3& window) const {
  Index3 places{};
  for (int64_t axis = 0, first = 0; axis < 3; ++axis) {
    places[axis] = first + window[axis] * patch[axis];
    first += std::ssize(starts[axis]) * patch[axis];
  }
  return places;
}

}  // namespace unet
