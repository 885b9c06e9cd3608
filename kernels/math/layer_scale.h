#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct LayerScale {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& gamma,
                                  const ConstView& residual, const View& y) {
    store<T>(y, site, load<T>(x, site) * load_row(gamma, site) + load<T>(residual, site));
  }
};

/// Writes dx on the way to gamma's sum.
struct LayerScaleGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& x, const ConstView& gamma,
                                      const ConstView& dy, const GradView& dx) {
    const Pack grad = load<T>(dy, site);
    store_grad<T>(dx, site, grad * load_row(gamma, site));
    return {grad * load<T>(x, site)};
  }
};

}  // namespace unet::kernels::math
