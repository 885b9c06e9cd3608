#pragma once

#include "kernels/distance.h"
#include "kernels/math/labels.h"
#include "kernels/math/pack.h"
#include "kernels/math/scalar.h"

namespace unet::kernels::math {

template <class T>
UNET_HOST_DEVICE Pack difference(const Site& site, const ConstView& a, const ConstView& b,
                                 const ConstView& labels) {
  return labels && label_at(labels, site.pixel) < 0 ? splat(0)
                                                    : load<T>(a, site) - load<T>(b, site);
}

/// Zero and NaN stay as they are.
UNET_HOST_DEVICE Pack sign(const Pack& x) {
  return lanewise(
      [](const auto& v, const auto& one) { return v > 0.0F   ? one
                                                  : v < 0.0F ? -one
                                                             : v; }, x,
      splat(1));
}

struct Distances {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const Distance& how, const ConstView& a,
                                      const ConstView& b, const ConstView& labels) {
    const Pack d = difference<T>(site, a, b, labels);
    return {d * (how.squared ? d : sign(d))};
  }
};

struct DistanceGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Distance& how, const ConstView& a,
                                  const ConstView& b, const ConstView& labels,
                                  const ConstView& count, const ConstView& dloss,
                                  const GradView& da) {
    const Pack d = difference<T>(site, a, b, labels);
    const float factor = how.factor * *dloss.as<float>() / static_cast<float>(divisor(count));
    store_grad<T>(da, site, (how.squared ? d + d : sign(d)) * factor);
  }
};

struct Symmetrize {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const float& factor,
                                  const View& y) {
    const Pack mirror = each_lane([&](int i) {
      return site.c + i < x.shape.c
                 ? x.as<float>()[x.pixel(site.n, 0, site.c + i) * x.pitch + site.x]
                 : 0.0F;
    });
    store<T>(y, site, (load<float>(x, site) + mirror) * factor);
  }
};

}  // namespace unet::kernels::math
