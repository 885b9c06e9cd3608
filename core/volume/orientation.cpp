#include "core/volume/orientation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/volume/cropping.h"

namespace unet {

Orientation Orientation::to_ras(const std::array<std::array<double, 3>, 3>& axes) {
  // Axis i of the result lies along the scanner's axis 2 − i.
  const auto alignment = [&](const Index3& order) {
    return std::abs(axes[order[0]][2]) + std::abs(axes[order[1]][1]) + std::abs(axes[order[2]][0]);
  };
  Orientation best;
  for (Index3 order = best.order; std::ranges::next_permutation(order).found;) {
    if (alignment(order) > alignment(best.order)) best.order = order;
  }
  best.flipped = {axes[best.order[0]][2]<0, axes[best.order[1]][1]> 0, axes[best.order[2]][0] > 0};
  return best;
}

Orientation Orientation::inverse() const {
  Orientation back;
  for (int axis = 0; axis < 3; ++axis) {
    back.order[order[axis]] = axis;
    back.flipped[order[axis]] = flipped[axis];
  }
  return back;
}

template <class T>
Volume<T> reoriented(Volume<T> volume, const Orientation& how) {
  const Box all = box_of(volume.size);
  volume = cropped(std::move(volume), all, how.order);
  int64_t block = std::ssize(volume.values);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t step = block / volume.size[axis];
    for (auto first = volume.values.begin(); how.flipped[axis] && first != volume.values.end();
         first += block) {
      for (int64_t i = 0; 2 * (i + step) <= block; i += step)
        std::swap_ranges(first + i, first + i + step, first + block - i - step);
    }
    block = step;
  }
  return volume;
}

template Volume<float> reoriented(Volume<float>, const Orientation&);
template Volume<uint8_t> reoriented(Volume<uint8_t>, const Orientation&);

Scan reoriented(Scan scan, const Orientation& how) {
  for (Volume<float>& channel : scan.channels) channel = reoriented(std::move(channel), how);
  scan.spacing = permuted(scan.spacing, how.order);
  return scan;
}

}  // namespace unet
