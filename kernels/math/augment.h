#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/math/resize_image.h"

namespace unet::kernels::math {

struct Augment {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed,
                                  const ConstView& levels, const ConstView& labels,
                                  const ConstView& normalization, const View& y,
                                  const View& y_labels) {
    const Augmentation& change = packed.as<PackedItem>()[site.n].augmentation;
    const auto mapped = [&](size_t row) {
      return change.map[3 * row] * static_cast<float>(site.x) +
             change.map[3 * row + 1] * static_cast<float>(site.y) + change.map[3 * row + 2];
    };
    const float across = folded(mapped(0) / mapped(2), y.shape.w);
    const float down = folded(mapped(1) / mapped(2), y.shape.h);
    if (site.c == 0 && labels) {
      y_labels.as<uint8_t>()[site.pixel] = labels.as<uint8_t>()[labels.pixel(
          site.n, static_cast<int64_t>(std::rint(down)), static_cast<int64_t>(std::rint(across)))];
    }

    const auto top = static_cast<int64_t>(down);
    const auto left = static_cast<int64_t>(across);
    const auto along = [&](int64_t row) {
      const Pack first = load<float>(levels, levels.pixel(site.n, row, left), site.c);
      const Pack second =
          load<float>(levels, levels.pixel(site.n, row, std::min(left + 1, y.shape.w - 1)), site.c);
      return first + (second - first) * (across - static_cast<float>(left));
    };
    const Pack upper = along(top);
    Pack level = upper + (along(std::min(top + 1, y.shape.h - 1)) - upper) *
                             (down - static_cast<float>(top));

    const int64_t bands = y.shape.c - site.c;
    if (change.brightness != 0 || change.contrast != 1) {
      level = each_lane([&](int i) { return i < bands ? lit(level[i], change) : 0.0F; });
    }
    store<T>(y, site, first_lanes(normalized(level, normalization, site), bands));
  }

  /// mirrored() between pixels. Even the horizon of a perspective, where the position is not
  /// finite, lands inside.
  static UNET_HOST_DEVICE float folded(float position, int64_t length) {
    const auto last = static_cast<float>(length - 1);
    if (position >= 0 && position <= last) return position;
    return std::fmax(last - std::fabs(std::fmod(std::fabs(position), 2 * last) - last), 0.0F);
  }

  static UNET_HOST_DEVICE float lit(float level, const Augmentation& change) {
    const float inside = std::fmin(std::fmax(level, 1e-7F), 1 - 1e-7F);
    const float logit = (std::log(inside / (1 - inside)) + change.brightness) * change.contrast;
    return 1 / (1 + std::exp(-logit));
  }
};

}  // namespace unet::kernels::math
