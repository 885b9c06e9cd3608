#pragma once

#include <cmath>
#include "kernels/image_quality.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct ToLevels {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x,
                                  const ConstView& normalization, const float& max,
                                  const View& levels) {
    const Pack level = clipped(load<T>(x, site) * load_row(normalization, site, 1) +
                               load_row(normalization, site, 0));
    store<float>(levels, site, each_lane([&](int i) { return std::rint(level[i] * max) / max; }));
  }
};

struct ImageQuality {
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& a, const ConstView& b,
                                      const Rect& part) {
    constexpr int64_t kReach = kSsimWindow / 2;
    if (!part.contains(site.y, site.x)) return {};
    const Pack real = first_lanes(splat(1), a.shape.c - site.c);
    const Pack error = load<float>(a, site) - load<float>(b, site);
    if (!Rect{kReach, kReach, a.shape.h - 2 * kReach, a.shape.w - 2 * kReach}.contains(site.y,
                                                                                       site.x))
      return {error * error, real};
    return {error * error, real, ssim(site, a, b) * real, real};
  }

  static UNET_HOST_DEVICE Pack ssim(const Site& site, const ConstView& a, const ConstView& b) {
    constexpr float kCount = kSsimWindow * kSsimWindow;
    // Measured from the centre's values, so that a flat window's variance does not cancel away.
    const Pack a_centre = load<float>(a, site);
    const Pack b_centre = load<float>(b, site);
    Pack a_sum = splat(0);
    Pack b_sum = a_sum;
    Pack squares = a_sum;
    Pack products = a_sum;
    for (int64_t y = site.y - kSsimWindow / 2; y <= site.y + kSsimWindow / 2; ++y) {
      for (int64_t x = site.x - kSsimWindow / 2; x <= site.x + kSsimWindow / 2; ++x) {
        const Pack p = load<float>(a, a.pixel(site.n, y, x), site.c) - a_centre;
        const Pack q = load<float>(b, a.pixel(site.n, y, x), site.c) - b_centre;
        a_sum = a_sum + p;
        b_sum = b_sum + q;
        squares = squares + p * p + q * q;
        products = products + p * q;
      }
    }
    const Pack variances =
        (squares - (a_sum * a_sum + b_sum * b_sum) * (1 / kCount)) * (1 / (kCount - 1));
    const Pack covariance = (products - a_sum * b_sum * (1 / kCount)) * (1 / (kCount - 1));
    const Pack a_mean = a_centre + a_sum * (1 / kCount);
    const Pack b_mean = b_centre + b_sum * (1 / kCount);
    const Pack c1 = splat(0.01F * 0.01F);
    const Pack c2 = splat(0.03F * 0.03F);
    return (a_mean * b_mean * 2 + c1) * (covariance * 2 + c2) /
           ((a_mean * a_mean + b_mean * b_mean + c1) * (variances + c2));
  }
};

}  // namespace unet::kernels::math
