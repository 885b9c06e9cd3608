#pragma once

#include <array>
#include <cmath>
#include "kernels/math/cubic.h"
#include "kernels/math/pack.h"
#include "kernels/math/resize_image.h"

namespace unet::kernels::math {

/// The four source pixels around a destination's centre. Those beyond the image weigh nothing.
struct CubicTaps {
  std::array<int64_t, 4> position;
  std::array<float, 4> weight;

  static UNET_HOST_DEVICE CubicTaps of(int64_t d, int64_t in, int64_t scale) {
    const int64_t first = (2 * d + 1 + scale) / (2 * scale) - 2;
    CubicTaps taps{};
    float sum = 0;
    for (int i = 0; i < 4; ++i) {
      const int64_t at = first + i;
      taps.position[i] = std::min(std::max<int64_t>(at, 0), in - 1);
      const float distance =
          static_cast<float>((2 * at + 1) * scale - 2 * d - 1) / static_cast<float>(2 * scale);
      sum += taps.weight[i] = at == taps.position[i] ? cubic(distance) : 0;
    }
    for (int i = 0; i < 4; ++i) taps.weight[i] /= sum;
    return taps;
  }
};

struct Upscale {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const int64_t& top, const ConstView& levels,
                                  const ConstView& normalization, const View& y) {
    const Pack level = level_at(in_batch(site, {.top = top}), levels, y.shape.w / levels.shape.w);
    store<T>(y, site, first_lanes(normalized(level, normalization, site), y.shape.c - site.c));
  }

  static UNET_HOST_DEVICE Pack level_at(const Site& site, const ConstView& levels, int64_t scale) {
    const CubicTaps rows = CubicTaps::of(site.y, levels.shape.h, scale);
    const CubicTaps columns = CubicTaps::of(site.x, levels.shape.w, scale);
    Pack level = splat(0);
    for (int i = 0; i < 4; ++i) {
      Pack along = splat(0);
      for (int j = 0; j < 4; ++j)
        along =
            along + load<float>(levels, levels.pixel(site.n, rows.position[i], columns.position[j]),
                                site.c) *
                        columns.weight[j];
      level = level + clipped(along) * rows.weight[i];
    }
    return clipped(level);
  }
};

}  // namespace unet::kernels::math
