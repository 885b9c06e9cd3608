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
    const int64_t first = (site.y * x.shape.w + site.x) * x.shape.c + site.c;
    const Pack factor = each_lane(
        [&](int i) { return dice.uniform(first + i) < how.chance ? 0 : 1 / (1 - how.chance); });
    store_grad<T>(y, site, load<T>(x, site) * factor);
  }
};

}  // namespace unet::kernels::math
