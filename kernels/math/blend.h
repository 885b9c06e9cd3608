#pragma once

#include "kernels/blend.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct Flipped {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const Flip& how,
                                  const float& factor, const GradView& y) {
    const int64_t source = x.pixel(site.n, how.vertical ? x.shape.h - 1 - site.y : site.y,
                                   how.horizontal ? x.shape.w - 1 - site.x : site.x);
    store_grad<T>(y, site, load<T>(x, source, site.c) * factor);
  }
};

struct Blend {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& tile, const TileAxis& down,
                                  const TileAxis& across, const int64_t& top, const int64_t& left,
                                  const UpdateView& ring) {
    const float weight = share(down, top, site.y) * share(across, left, site.x);
    const int64_t pixel = ring.pixel(0, (top + site.y) % ring.shape.h, left + site.x);
    store<float>(ring, pixel, site.c,
                 load<float>(ring, pixel, site.c) + load<T>(tile, site) * weight);
  }

  /// Of the tile that begins at `start`, at its pixel `i`.
  static UNET_HOST_DEVICE float share(const TileAxis& axis, int64_t start, int64_t i) {
    // Squared, since a network's errors crowd into the last few pixels.
    const auto raw = [&](int64_t at) {
      const float depth = static_cast<float>(std::min(at, axis.tile - 1 - at)) + 0.5F;
      return depth > 0 ? depth * depth : 0.0F;
    };
    const int64_t position = start + i;
    const int64_t last = axis.length - axis.tile;
    float total = raw(position - last);
    for (int64_t other = position / axis.step * axis.step;
         other >= 0 && position - other < axis.tile; other -= axis.step)
      total += other < last ? raw(position - other) : 0;
    return raw(i) / total;
  }
};

}  // namespace unet::kernels::math
