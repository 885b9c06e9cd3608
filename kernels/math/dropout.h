#pragma once

#include "core/random.h"
#include "kernels/dropout.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

struct Dropped {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Dropout& how, const ConstView& seeds,
                                  const ConstView& x, const GradView& y) {
    const Random dice = Random(seeds.as<uint64_t>()[site.n]).fork(how.layer);
    const auto factor_of = [&](int64_t draw) {
      return dice.uniform(draw) < how.chance ? 0 : 1 / (1 - how.chance);
    };
    const int64_t pixel = how.unit == Dropout::Unit::kChannel ? 0 : site.y * x.shape.w + site.x;
    const Pack factor =
        how.unit == Dropout::Unit::kPixel
            ? splat(factor_of(pixel))
            : each_lane([&](int i) { return factor_of(pixel * x.shape.c + site.c + i); });
    store_grad<T>(y, site, load<T>(x, site) * factor);
  }
};

}  // namespace unet::kernels::math
