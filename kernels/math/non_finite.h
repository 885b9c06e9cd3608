#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct CountNonFinite {
  static constexpr int kUnroll = 4;

  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& values) {
    return {splat(1) - where_equal(load<T>(values, site) * 0, splat(0), splat(1))};
  }
};

}  // namespace unet::kernels::math
