#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

// The plainest things to do with a Sum's totals.

struct StoreTotals {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<1>& totals, const View& sums) {
    lanes_at<double>(sums, 0, site.c) = totals[0];
  }
};

struct StoreTotalsAsGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<1>& totals, const GradView& grad) {
    store_grad<float>(grad, site, narrowed(totals[0]));
  }
};

}  // namespace unet::kernels::math
