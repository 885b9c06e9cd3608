#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Eight channels from any `first` on, with zeros for those outside the image's.
template <class T>
UNET_HOST_DEVICE Pack load_channels(const ConstView& x, int64_t pixel, int64_t first) {
  if (first <= -kPackSize || first >= x.shape.c) return splat(0);
  if (first % kPackSize == 0) return load<T>(x, pixel, first);
  const T* const channels = x.as<T>() + pixel * x.pitch;
  return each_lane([&](int i) {
    return first + i >= 0 && first + i < x.shape.c ? static_cast<float>(channels[first + i]) : 0.0F;
  });
}

struct Concat {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& a, const ConstView& b,
                                  const View& y) {
    store<T>(y, site,
             load_channels<T>(a, site.pixel, site.c) +
                 load_channels<T>(b, site.pixel, site.c - a.shape.c));
  }
};

struct ConcatGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& dy,
                                  const int64_t& first_channel, const GradView& dx) {
    const Pack grad = load_channels<T>(dy, site.pixel, first_channel + site.c);
    // The other input's channels must not spill into this one's padding.
    store_grad<T>(dx, site, first_lanes(grad, dx.shape.c - site.c));
  }
};

}  // namespace unet::kernels::math
