#pragma once

#include <algorithm>
#include "kernels/math/pack.h"
#include "kernels/window.h"

namespace unet::kernels::math {

/// The real pixels under the window of one output pixel.
UNET_HOST_DEVICE Rect covered(const Window& window, int64_t y, int64_t x, Extent input) {
  return Rect{y * window.stride - window.padding.top, x * window.stride - window.padding.left,
              window.size, window.size}
      .within(input);
}

struct MeanPool {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Window& window, const ConstView& x,
                                  const View& y) {
    const Rect part = covered(window, site.y, site.x, x.shape.extent());
    Pack sum = splat(0);
    for (int64_t row = part.top; row < part.top + part.h; ++row) {
      for (int64_t column = part.left; column < part.left + part.w; ++column)
        sum = sum + load<T>(x, x.pixel(site.n, row, column), site.c);
    }
    store<T>(y, site, sum * (1 / static_cast<float>(part.h * part.w)));
  }
};

struct MeanPoolGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Window& window, const ConstView& dy,
                                  const GradView& dx) {
    Pack sum = splat(0);
    window.each_over(site.y, site.x, dy.shape.extent(),
                     [&](int64_t row, int64_t column, auto... /*place*/) {
                       const Rect part = covered(window, row, column, dx.shape.extent());
                       sum = sum + load<T>(dy, dy.pixel(site.n, row, column), site.c) *
                                       (1 / static_cast<float>(part.h * part.w));
                     });
    store_grad<T>(dx, site, sum);
  }
};

}  // namespace unet::kernels::math
