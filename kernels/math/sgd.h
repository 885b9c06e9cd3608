#pragma once

#include "kernels/math/optimizer.h"
#include "kernels/optimizer.h"
#include "kernels/step_status.h"

namespace unet::kernels::math {

/// One step's constants, worked out once in fp64.
struct SgdFactors {
  float lr[kMaxParameterGroups];
  float weight_decay, momentum, unscale;
  bool skip;
};

struct PrepareSgd {
  static UNET_HOST_DEVICE void at(const Site& /*site*/, const ConstView& settings_view,
                                  const ConstView& loss_scale, const ConstView& status,
                                  const ConstView& squared_norm, const double& max_norm,
                                  const View& factors_view) {
    const StepSettings& settings = *settings_view.as<StepSettings>();
    SgdFactors& factors = *factors_view.as<SgdFactors>();
    for (int group = 0; group < kMaxParameterGroups; ++group)
      factors.lr[group] = static_cast<float>(settings.lr[group]);
    factors.weight_decay = static_cast<float>(settings.weight_decay);
    factors.momentum = static_cast<float>(settings.beta1);
    factors.unscale = gradient_factor(loss_scale, squared_norm, max_norm);
    factors.skip = !status.as<StepStatus>()->usable();
  }
};

struct Sgd {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& factors, const ConstView& tags,
                                  const ConstView& gradients, const UpdateView& velocity,
                                  const UpdateView& weights, const View& half_weights) {
    const SgdFactors& f = *factors.as<SgdFactors>();
    const uint8_t tag = tags.as<uint8_t>()[site.pixel];
    if (f.skip || (tag & kTagFrozen) != 0) return;
    const float decay = (tag & kTagDecays) != 0 ? f.weight_decay : 0.0F;

    const Pack v =
        load<float>(velocity, site) * f.momentum + load<float>(gradients, site) * f.unscale;
    const Pack old = load<float>(weights, site);
    const Pack w = old - (v + old * decay) * f.lr[tag & kTagGroupMask];

    store<float>(velocity, site, v);
    store<float>(weights, site, w);
    if (half_weights) store<T>(half_weights, site, w);
  }
};

}  // namespace unet::kernels::math
