#pragma once

#include "kernels/activation.h"
#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// `channels` counts from the pack's first. Those past it stay zero.
UNET_HOST_DEVICE Pack activated(Activation kind, const Pack& x, int64_t channels) {
  const Pack gate = kind == Activation::kGelu ? Gaussian::at(x).below : sigmoid(x);
  return kind == Activation::kSigmoid ? first_lanes(gate, channels) : x * gate;
}

struct Activate {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Activation& kind, const ConstView& x,
                                  const View& y) {
    store<T>(y, site, activated(kind, load<T>(x, site), y.shape.c - site.c));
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
    if (kind == Activation::kSilu) return silu_slope(x);
    const Pack gate = sigmoid(x);
    return gate * (splat(1) - gate);
  }
};

}  // namespace unet::kernels::math
