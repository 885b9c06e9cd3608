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
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& tile, const ConstView& weights,
                                  const int64_t& top, const int64_t& left, const UpdateView& ring) {
    const float weight = weights.as<float>()[site.y] * weights.as<float>()[tile.shape.h + site.x];
    const int64_t pixel = ring.pixel(0, (top + site.y) % ring.shape.h, left + site.x);
    store<float>(ring, pixel, site.c,
                 load<float>(ring, pixel, site.c) + load<float>(tile, site) * weight);
  }
};

}  // namespace unet::kernels::math
