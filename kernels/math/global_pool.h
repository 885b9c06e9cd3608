#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// A site walks over its image, which after an encoder is small.
struct GlobalPool {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const View& y,
                                  const View& winners) {
    const int64_t pixels = x.shape.extent().pixels();
    Pack best = load<T>(x, site.n * pixels, site.c);
    Pack sum = best;
    Pack winner = splat(0);
    for (int64_t i = 1; i < pixels; ++i) {
      const Pack value = load<T>(x, site.n * pixels + i, site.c);
      const auto pick = [](const auto& old, const auto& next, const auto& kept, const auto& taken) {
        return next > old ? taken : kept;
      };
      winner = lanewise(pick, best, value, winner, splat(static_cast<float>(i)));
      best = lanewise(pick, best, value, best, value);
      sum = sum + value;
    }
    store<T>(y, site, best);
    store<T>(y, site.n, x.shape.c + site.c, sum * (1 / static_cast<float>(pixels)));
    if (winners) store<float>(winners, site, winner);
  }
};

struct GlobalPoolGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& winners, const ConstView& dy,
                                  const GradView& dx) {
    const Pack here = splat(static_cast<float>(site.y * dx.shape.w + site.x));
    const Pack of_max =
        where_equal(load<float>(winners, site.n, site.c), here, load<T>(dy, site.n, site.c));
    const Pack of_mean = load<T>(dy, site.n, dx.shape.c + site.c);
    store_grad<T>(dx, site,
                  of_max + of_mean * (1 / static_cast<float>(dx.shape.extent().pixels())));
  }
};

}  // namespace unet::kernels::math
