#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Each side is either T or fp32.
struct Cast {
  static constexpr bool kHalvesOnCpu = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& from, const GradView& to) {
    const Pack value = from.dtype == DType::kF32 ? load<float>(from, site) : load<T>(from, site);
    if (to.dtype == DType::kF32) {
      store_grad<float>(to, site, value);
    } else {
      store_grad<T>(to, site, value);
    }
  }
};

}  // namespace unet::kernels::math
