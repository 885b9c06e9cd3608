#pragma once

#include <cstdint>

#include "kernels/math/lanes.h"

namespace unet::kernels::math {

/// e^x to about two units in the last place, for x held within ±60, so that no product of the
/// result is denormal. Lets NaN through.
UNET_HOST_DEVICE Pack bounded_exp(const Pack& unbounded) {
  const Pack x = lanewise(
      [](const auto& v, const auto& bound) { return v > bound    ? bound
                                                    : v < -bound ? -bound
                                                                 : v; },
      unbounded, splat(60));
#ifdef __CUDACC__
  return each_lane([&](int i) { return std::exp(x[i]); });
#else
  // x = n · ln 2 + r. Adding 1.5 · 2^23 rounds n, and leaves it in the lowest bits.
  const Pack shifted = x * 1.44269504F + splat(0x1.8p23F);
  const Pack n = shifted - splat(0x1.8p23F);
  const Pack r = x - n * 0.693359375F + n * 2.12194440e-4F;
  Pack series = splat(1.0F / 5040);
  UNET_UNROLL
  for (const float term : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = series * r + splat(term);
  using Bits __attribute__((vector_size(sizeof(Pack)))) = uint32_t;
  const Bits power = (reinterpret_cast<Bits>(shifted.lane) + 127U) << 23U;
  return series * Pack{reinterpret_cast<Pack::Vector>(power)};
#endif
}

UNET_HOST_DEVICE Pack sigmoid(const Pack& x) { return splat(1) / (splat(1) + bounded_exp(x * -1)); }

/// The derivative of x · sigmoid(x).
UNET_HOST_DEVICE Pack silu_slope(const Pack& x) {
  const Pack gate = sigmoid(x);
  return gate + x * (gate * (splat(1) - gate));
}

/// The standard normal distribution at a point.
struct Gaussian {
  Pack density;
  Pack below;  ///< Within 1e-7, by formula 7.1.26 of Abramowitz and Stegun.

  static UNET_HOST_DEVICE Gaussian at(const Pack& x) {
    const Pack bell = bounded_exp(x * x * -0.5F);
    const Pack distance = lanewise([](const auto& v) { return v < 0.0F ? -v : v; }, x);
    const Pack t = splat(1) / (splat(1) + distance * (0.3275911F * 0.70710678F));
    Pack series = t * 1.061405429F + splat(-1.453152027F);
    series = series * t + splat(1.421413741F);
    series = series * t + splat(-0.284496736F);
    series = series * t + splat(0.254829592F);
    const Pack tail = series * t * bell * 0.5F;
    return {
        bell * 0.39894228F,
        lanewise([](const auto& v, const auto& q) { return v < 0.0F ? q : 1.0F - q; }, x, tail)};
  }
};

}  // namespace unet::kernels::math
