// Doubling and a 3×3 convolution are together a transposed 4×4 convolution of stride 2. Along each
// axis, its tap r is the sum of the taps 2 − r and 3 − r, as far as those exist. Its filter is
// [A, 4, 4, K], where the 3×3 one is [K, 3, 3, A + B].
#pragma once

#include <algorithm>

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Eight neighbouring filters' weights for one tap of one channel.
template <class T>
UNET_HOST_DEVICE Pack across_filters(const ConstView& w, int64_t first, int64_t row, int64_t column,
                                     int64_t c) {
  return each_lane([&](int i) { return w.as<T>()[w.pixel(first + i, row, column) * w.pitch + c]; });
}

struct TransposedFilter {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& w, const View& transposed) {
    const Interval rows = Interval{2 - site.y, 4 - site.y}.within({0, 3});
    const Interval columns = Interval{2 - site.x, 4 - site.x}.within({0, 3});
    Pack sum = splat(0);
    for (int64_t row = rows.first; row < rows.end; ++row) {
      for (int64_t column = columns.first; column < columns.end; ++column)
        sum = sum + across_filters<T>(w, site.c, row, column, site.n);
    }
    store<T>(transposed, site, sum);
  }
};

struct TransposedFilterGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& transposed,
                                  const GradView& dw) {
    Pack sum = splat(0);
    for (int i = 0; i < 4; ++i) {
      sum = sum + across_filters<float>(transposed, site.c, 2 - site.y + i / 2, 2 - site.x + i % 2,
                                        site.n);
    }
    store_grad<float>(dw, site, sum);
  }
};

}  // namespace unet::kernels::math
