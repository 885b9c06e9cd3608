#pragma once

#include <algorithm>
#include <limits>

#include "kernels/math/pack.h"
#include "kernels/window.h"

namespace unet::kernels::math {

struct MaxPool {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Window& window, const ConstView& x,
                                  const View& y, const View& winners) {
    const int64_t top = site.y * window.stride - window.padding.top;
    const int64_t left = site.x * window.stride - window.padding.left;
    const int64_t first_row = std::max<int64_t>(top, 0);
    const int64_t first_column = std::max<int64_t>(left, 0);
    const auto place = [&](int64_t row, int64_t column) {
      return static_cast<float>(static_cast<int>((row - top) * window.size + column - left));
    };

    Pack best = splat(-std::numeric_limits<float>::infinity());
    Pack winner = splat(place(first_row, first_column));
    for (int64_t row = first_row; row < std::min(top + window.size, x.shape.h); ++row) {
      for (int64_t column = first_column; column < std::min(left + window.size, x.shape.w);
           ++column) {
        const Pack value = load<T>(x, x.pixel(site.n, row, column), site.c);
        const auto pick = [](const auto& old, const auto& next, const auto& kept,
                             const auto& taken) {
          // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
          return next > old || next != next ? taken : kept;
        };
        winner = lanewise(pick, best, value, winner, splat(place(row, column)));
        best = lanewise(pick, best, value, best, value);
      }
    }
    store<T>(y, site, best);
    if (winners) store<uint8_t>(winners, site, winner);
  }
};

struct MaxPoolGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Window& window, const ConstView& winners,
                                  const ConstView& dy, const GradView& dx) {
    Pack total = splat(0);
    window.each_over(site.y, site.x, dy.shape.extent(),
                     [&](int64_t row, int64_t column, int64_t down, int64_t across) {
                       const int64_t pixel = dy.pixel(site.n, row, column);
                       const auto here =
                           static_cast<float>(static_cast<int>(down * window.size + across));
                       const Pack winner = load<uint8_t>(winners, pixel, site.c);
                       total = total + where_equal(winner, splat(here), load<T>(dy, pixel, site.c));
                     });
    store_grad<T>(dx, site, total);
  }
};

}  // namespace unet::kernels::math
