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

/// These fall on far more values, so one call of Philox serves a pack, with 16 bits a draw.
struct DroppedUnits {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Dropout& how, const ConstView& seeds,
                                  const ConstView& x, const GradView& y) {
    const bool by_pixel = how.unit == Dropout::Unit::kPixel;
    const int64_t pixel = how.unit == Dropout::Unit::kChannel ? 0 : site.y * x.shape.w + site.x;
    const uint64_t seed = seeds.as<uint64_t>()[site.n];
    const auto low = [](uint64_t value) { return static_cast<uint32_t>(value); };
    const auto words = philox({low(pixel), low(by_pixel ? 0 : site.c), kDomain, low(how.layer)},
                              {low(seed), low(seed >> 32)});
    const Pack draws = each_lane([&](int i) { return words[i / 2] >> (i % 2 * 16) & 0xFFFF; });
    const Pack factor = lanewise([](const auto& draw, const auto& limit,
                                    const auto& gain) { return draw < limit ? 0.0F : gain; },
                                 by_pixel ? splat(draws[0]) : draws, splat(how.chance * 65536),
                                 splat(1 / (1 - how.chance)));
    store_grad<T>(y, site, load<T>(x, site) * factor);
  }

  static constexpr uint32_t kDomain = 2;  // Random has 0 and 1.
};

}  // namespace unet::kernels::math
