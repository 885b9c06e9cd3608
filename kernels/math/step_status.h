#pragma once

#include "kernels/math/pack.h"
#include "kernels/step_status.h"

namespace unet::kernels::math {

struct GatherStatus {
  static UNET_HOST_DEVICE void at(const Site& /*site*/, const ConstView& loss,
                                  const ConstView& bad_counts, const ConstView& flags,
                                  const View& status) {
    double bad = 0;
    for (int64_t i = 0; i < bad_counts.elements(); ++i) bad += bad_counts.as<double>()[i];
    *status.as<StepStatus>() = {*loss.as<float>(), bad, *flags.as<ControlFlags>(), 0};
  }
};

struct AdaptLossScale {
  static UNET_HOST_DEVICE void at(const Site& /*site*/, const UpdateView& status_view,
                                  const UpdateView& scale_view, const UpdateView& clean_view) {
    StepStatus& status = *status_view.as<StepStatus>();
    float& scale = *scale_view.as<float>();
    int64_t& clean_steps = *clean_view.as<int64_t>();
    if (!status.usable()) {
      scale /= 2;
      clean_steps = 0;
    } else if (++clean_steps == kGrowthInterval) {
      scale *= 2;
      clean_steps = 0;
    }
    status.loss_scale = scale;
  }
};

}  // namespace unet::kernels::math
