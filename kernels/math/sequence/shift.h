#pragma once

#include "kernels/math/concat.h"
#include "kernels/sequence/shift.h"

namespace unet::kernels::math {

struct Shift {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& from, const Offset& offset,
                                  const GradView& to) {
    const int64_t n = site.n + offset.n;
    const int64_t y = site.y + offset.y;
    const int64_t x = site.x + offset.x;
    const bool inside = n >= 0 && n < from.shape.n && Rect::all(from.shape.extent()).contains(y, x);
    const Pack value =
        inside ? load_channels<T>(from, from.pixel(n, y, x), site.c + offset.c) : splat(0);
    store_grad<T>(to, site, first_lanes(value, to.shape.c - site.c));
  }
};

}  // namespace unet::kernels::math
