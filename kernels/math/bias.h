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

struct BiasGrad {
  static constexpr int kUnroll = 4;

  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& dy) {
    return {load<T>(dy, site)};
  }
};

/// A kernel of its own: behind a branch, the second load would wait for the first.
struct BiasReluGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& y, const UpdateView& dy) {
    const Pack grad = relu_grad(load<T>(y, site), load<T>(dy, site));
    store<T>(dy, site, grad);
    return {copy_of(grad)};
  }
};

}  // namespace unet::kernels::math
