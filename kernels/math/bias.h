#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct BiasAct {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& bias,
                                  const ConstView& residual, const bool& with_relu, const View& y) {
    Pack value = load<T>(x, site);
    if (bias) value = value + load_row(bias, site);
    if (residual) value = value + load<T>(residual, site);
    store<T>(y, site, with_relu ? relu(value) : value);
  }
};

struct ReluGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& y, const UpdateView& dy) {
    store<T>(dy, site, relu_grad(load<T>(y, site), load<T>(dy, site)));
  }
};

/// Without a ReLU, `y` and `masked` are absent.
struct BiasGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& y, const ConstView& dy,
                                      const View& masked) {
    Pack grad = load<T>(dy, site);
    if (y) {
      grad = relu_grad(load<T>(y, site), grad);
      store<T>(masked, site, grad);
    }
    return {grad};
  }
};

struct StoreBiasGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sums, const GradView& dbias) {
    store_grad<float>(dbias, site, load<double>(sums, site));
  }
};

}  // namespace unet::kernels::math
