#pragma once

#include "kernels/activation.h"
#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct Activate {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Activation& kind, const ConstView& x,
                                  const View& y) {
    const Pack value = load<T>(x, site);
    const Pack gate = kind == Activation::kGelu ? Gaussian::at(value).below : sigmoid(value);
    store<T>(y, site,
             kind == Activation::kSigmoid ? first_lanes(gate, y.shape.c - site.c) : value * gate);
  }
};

struct ActivateGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Activation& kind, const ConstView& x,
                                  const UpdateView& dy) {
    store<T>(dy, site, load<T>(dy, site) * slope(kind, load<T>(x, site)));
  }

  static UNET_HOST_DEVICE Pack slope(Activation kind, const Pack& x) {
    if (kind == Activation::kGelu) {
      const Gaussian normal = Gaussian::at(x);
      return normal.below + x * normal.density;
    }
    const Pack gate = sigmoid(x);
    const Pack of_gate = gate * (splat(1) - gate);
    return kind == Activation::kSigmoid ? of_gate : gate + x * of_gate;
  }
};

}  // namespace unet::kernels::math
