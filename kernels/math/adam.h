#pragma once

#include <cmath>

#include "kernels/adam.h"
#include "kernels/math/optimizer.h"
#include "kernels/math/pack.h"
#include "kernels/step_status.h"

namespace unet::kernels::math {

/// One step's constants, worked out once in fp64.
struct AdamFactors {
  float shrink[kMaxParameterGroups];     // 1 − rate · decay
  float step_size[kMaxParameterGroups];  // rate / (1 − β₁^t)
  float beta1, rest1, beta2, rest2;      // β and 1 − β
  float debias2;                         // 1 / (1 − β₂^t)
  float epsilon;
  float unscale;
  bool skip;
};

struct PrepareAdam {
  static UNET_HOST_DEVICE void at(const Site& /*site*/, const ConstView& settings_view,
                                  const ConstView& loss_scale, const ConstView& status,
                                  const ConstView& square, const double& max_norm,
                                  const UpdateView& steps, const View& factors_view) {
    const StepSettings& settings = *settings_view.as<StepSettings>();
    AdamFactors& factors = *factors_view.as<AdamFactors>();
    factors.skip = !status.as<StepStatus>()->usable();
    if (factors.skip) return;

    // As in fastai, the current β₁ is raised to t, though the schedule has changed it on the way.
    const auto t = static_cast<double>(++*steps.as<int64_t>());
    const double debias1 = 1 / (1 - std::pow(settings.beta1, t));
    for (int group = 0; group < kMaxParameterGroups; ++group) {
      factors.shrink[group] = static_cast<float>(1 - settings.lr[group] * settings.weight_decay);
      factors.step_size[group] = static_cast<float>(settings.lr[group] * debias1);
    }
    factors.beta1 = static_cast<float>(settings.beta1);
    factors.rest1 = static_cast<float>(1 - settings.beta1);
    factors.beta2 = static_cast<float>(settings.beta2);
    factors.rest2 = static_cast<float>(1 - settings.beta2);
    factors.debias2 = static_cast<float>(1 / (1 - std::pow(settings.beta2, t)));
    factors.epsilon = static_cast<float>(settings.epsilon);
    factors.unscale = gradient_factor(loss_scale, square, max_norm);
  }
};

struct Adam {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& factors_view,
                                  const ConstView& tags, const ConstView& gradients,
                                  const UpdateView& mean, const UpdateView& square,
                                  const UpdateView& weights, const View& half_weights) {
    const AdamFactors& f = *factors_view.as<AdamFactors>();
    const uint8_t tag = tags.as<uint8_t>()[site.pixel];
    if (f.skip || (tag & kTagFrozen) != 0) return;
    const float shrink = (tag & kTagDecays) != 0 ? f.shrink[tag & kTagGroupMask] : 1.0F;
    const float step_size = f.step_size[tag & kTagGroupMask];

    const Pack g = load<float>(gradients, site) * f.unscale;
    const Pack m = load<float>(mean, site) * f.beta1 + g * f.rest1;
    const Pack v = load<float>(square, site) * f.beta2 + g * g * f.rest2;
    const Pack direction = m / (sqrt(v * f.debias2) + splat(f.epsilon));
    const Pack w = load<float>(weights, site) * shrink - direction * step_size;

    store<float>(mean, site, m);
    store<float>(square, site, v);
    store<float>(weights, site, w);
    if (half_weights) store<T>(half_weights, site, w);
  }
};

}  // namespace unet::kernels::math
