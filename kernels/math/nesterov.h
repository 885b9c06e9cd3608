#pragma once

#include "kernels/math/sgd.h"

namespace unet::kernels::math {

struct Nesterov {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& factors, const float& momentum,
                                  const ConstView& tags, const ConstView& gradients,
                                  const UpdateView& velocity, const UpdateView& weights,
                                  const View& half_weights) {
    const SgdFactors& f = *factors.as<SgdFactors>();
    const uint8_t tag = tags.as<uint8_t>()[site.pixel];
    if (f.skip || (tag & kTagFrozen) != 0) return;

    const Pack old = load<float>(weights, site);
    const Pack g = load<float>(gradients, site) * f.unscale + old * f.weight_decay;
    const Pack v = load<float>(velocity, site) * momentum + g;
    const Pack w = old - (g + v * momentum) * f.lr[tag & kTagGroupMask];

    store<float>(velocity, site, v);
    store<float>(weights, site, w);
    if (half_weights) store<T>(half_weights, site, w);
  }
};

}  // namespace unet::kernels::math
