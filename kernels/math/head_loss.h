#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// A site is a pack of the sums: see head_sums_shape().
struct HeadParameterGrads {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sums, const GradView& dfilter,
                                  const GradView& dbias, const GradView& dfeature_bias) {
    const bool is_class = site.pixel + 1 < sums.shape.pixels();
    if (site.c + kPackSize < sums.pitch) {
      const Pack value = load<double>(sums, site);
      if (is_class) return store_grad<float>(dfilter, site, value);
      return store_grad<float>(dfeature_bias, 0, site.c, value);
    }
    if (!is_class || site.pixel % kPackSize != 0) return;
    const auto of_class = [&](int i) { return lanes_at<double>(sums, site.pixel + i, site.c)[0]; };
    store_grad<float>(dbias, 0, site.pixel, each_lane(of_class));
  }
};

}  // namespace unet::kernels::math
