#pragma once

#include <algorithm>

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// The mapping along one axis.
struct NearestAxis {
  int64_t in;
  int64_t out;
  float scale;

  static constexpr NearestAxis of(int64_t in, int64_t out) {
    return {in, out, static_cast<float>(in) / static_cast<float>(out)};
  }

  UNET_HOST_DEVICE int64_t source(int64_t d) const {
    return std::min(static_cast<int64_t>(static_cast<float>(d) * scale), in - 1);
  }

  /// The first d whose source is s or later. The estimate is corrected against source() itself, so
  /// that the backward pass rounds exactly as the forward pass did.
  UNET_HOST_DEVICE int64_t first_reader(int64_t s) const {
    int64_t d = std::min(static_cast<int64_t>(static_cast<float>(s) / scale), out);
    while (d > 0 && source(d - 1) >= s) --d;
    while (d < out && source(d) < s) ++d;
    return d;
  }
};

struct ResizeNearest {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const NearestAxis& rows,
                                  const NearestAxis& columns, const int64_t& x_top,
                                  const int64_t& y_top, const ConstView& x, const View& y) {
    const int64_t source =
        x.pixel(site.n, rows.source(y_top + site.y) - x_top, columns.source(site.x));
    store<T>(y, site, load<T>(x, source, site.c));
  }
};

struct ResizeNearestGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const NearestAxis& rows,
                                  const NearestAxis& columns, const int64_t& x_top,
                                  const int64_t& y_top, const ConstView& dy, const GradView& dx) {
    const int64_t left = columns.first_reader(site.x);
    Pack total = splat(0);
    const int64_t row = x_top + site.y;
    for (int64_t y = std::max<int64_t>(rows.first_reader(row) - y_top, 0);
         y < dy.shape.h && rows.source(y_top + y) == row; ++y) {
      for (int64_t x = left; x < columns.out && columns.source(x) == site.x; ++x) {
        total = total + load<T>(dy, dy.pixel(site.n, y, x), site.c);
      }
    }
    store_grad<T>(dx, site, total);
  }
};

}  // namespace unet::kernels::math
