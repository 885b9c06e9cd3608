// The arithmetic, written once for the CPU and the GPU. A site is eight channels of one pixel, and
// T is the type that they are stored in. Channels of padding are zeros, and must come out as zeros.
#pragma once

#include <unet/kernel.h>

#include <cmath>

namespace example {

using namespace unet;
using namespace unet::kernels;

UNET_HOST_DEVICE Pack sigmoid(const Pack& x) {
  return each_lane([&](int i) { return 1 / (1 + std::exp(-x[i])); });
}

struct Swish {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const View& y) {
    const Pack value = load<T>(x, site);
    store<T>(y, site, value * sigmoid(value));
  }
};

struct SwishGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& dy,
                                  const GradView& dx) {
    const Pack value = load<T>(x, site);
    const Pack gate = sigmoid(value);
    store_grad<T>(dx, site, load<T>(dy, site) * gate * (splat(1) + value * (splat(1) - gate)));
  }
};

}  // namespace example
