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
    // In the padded image, the window of output row r covers rows [r · stride, r · stride + size).
    const int64_t y = site.y + window.padding.top;
    const int64_t x = site.x + window.padding.left;
    const int64_t last_row = std::min(y / window.stride, dy.shape.h - 1);
    const int64_t last_column = std::min(x / window.stride, dy.shape.w - 1);

    Pack total = splat(0);
    for (int64_t row = last_row; row >= 0 && y - row * window.stride < window.size; --row) {
      for (int64_t column = last_column; column >= 0 && x - column * window.stride < window.size;
           --column) {
        const int64_t pixel = dy.pixel(site.n, row, column);
        const auto here = static_cast<float>(
            static_cast<int>((y - row * window.stride) * window.size + x - column * window.stride));
        const Pack winner = load<uint8_t>(winners, pixel, site.c);
        total = total + where_equal(winner, splat(here), load<T>(dy, pixel, site.c));
      }
    }
    store_grad<T>(dx, site, total);
  }
};

}  // namespace unet::kernels::math
