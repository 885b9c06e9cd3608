#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

UNET_HOST_DEVICE double divisor(const ConstView& count) {
  return count && *count.as<double>() > 0 ? *count.as<double>() : 1.0;
}

struct Total {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sums, const float& factor,
                                  const ConstView& count, const GradView& out) {
    double sum = 0;
    for (int64_t i = 0; i < sums.elements(); ++i) sum += sums.as<double>()[i];
    store_grad<float>(out, site, pack_of(static_cast<float>(factor * sum / divisor(count))));
  }
};

struct Scale {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& gain, const ConstView& x,
                                  const ConstView& addend, const GradView& y) {
    const Pack scaled = load<T>(x, site) * *gain.as<float>();
    store_grad<T>(y, site, addend ? scaled + load<T>(addend, site) : scaled);
  }
};

struct Dot {
  static constexpr int kUnroll = 2;

  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& a, const ConstView& b) {
    return {load<T>(a, site) * load<T>(b, site)};
  }
};

}  // namespace unet::kernels::math
