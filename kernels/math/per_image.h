#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// A site sums a row, into fp32.
struct SumRows {
  static constexpr int kWeight = 64;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& other,
                                  const View& sums) {
    Pack sum = splat(0);
    for (int64_t pixel = site.pixel * x.shape.w; pixel < (site.pixel + 1) * x.shape.w; ++pixel) {
      const Pack value = load<T>(x, pixel, site.c);
      sum = sum + (other ? value * load<T>(other, pixel, site.c) : value);
    }
    store<float>(sums, site, sum);
  }
};

struct SpreadPerImage {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const float& factor,
                                  const GradView& y) {
    store_grad<T>(y, site, load<float>(table, site.n, site.c) * factor);
  }
};

struct ScalePerImage {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& table,
                                  const GradView& y) {
    store_grad<T>(y, site, load<T>(x, site) * load<T>(table, site.n, site.c));
  }
};

}  // namespace unet::kernels::math
