#pragma once

#include <cmath>

#include "kernels/layer_norm.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Two numbers for each pixel.
struct alignas(8) PixelPair {
  float first, second;
};

template <class T>
UNET_HOST_DEVICE Pack pixel_normalized(const ConstView& x, const ConstView& statistics,
                                       int64_t pixel, int64_t c) {
  const auto [mean, inverse_deviation] = statistics.as<PixelPair>()[pixel];
  return (load<T>(x, pixel, c) - splat(mean)) * inverse_deviation;
}

/// A site is a whole pixel. Its second pass over that finds it in the cache.
struct PixelStatistics {
  static constexpr int kWeight = 8;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const View& statistics) {
    const float share = 1 / static_cast<float>(x.shape.c);
    Pack sum = splat(0);
    for (int64_t c = 0; c < x.shape.c; c += kPackSize) sum = sum + load<T>(x, site.pixel, c);
    const float mean = lane_sum(sum) * share;
    Pack squares = splat(0);
    for (int64_t c = 0; c < x.shape.c; c += kPackSize) {
      Pack offset = load<T>(x, site.pixel, c) - splat(mean);
      if (c + kPackSize > x.shape.c) offset = first_lanes(offset, x.shape.c - c);
      squares = squares + offset * offset;
    }
    statistics.as<PixelPair>()[site.pixel] = {
        mean, 1 / std::sqrt(lane_sum(squares) * share + static_cast<float>(kLayerNormEpsilon))};
  }
};

struct LayerNorm {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& bias, const View& y) {
    store<T>(y, site,
             pixel_normalized<T>(x, statistics, site.pixel, site.c) * load_row(weight, site) +
                 load_row(bias, site));
  }
};

/// Each pixel's means of g and of g · x̂, where g = dy · weight.
struct LayerNormGradMeans {
  static constexpr int kWeight = 8;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& dy, const View& means) {
    Pack plain = splat(0);
    Pack weighted = splat(0);
    for (int64_t c = 0; c < x.shape.c; c += kPackSize) {
      const Pack grad = load<T>(dy, site.pixel, c) * load<float>(weight, 0, c);
      plain = plain + grad;
      weighted = weighted + grad * pixel_normalized<T>(x, statistics, site.pixel, c);
    }
    const float share = 1 / static_cast<float>(x.shape.c);
    means.as<PixelPair>()[site.pixel] = {lane_sum(plain) * share, lane_sum(weighted) * share};
  }
};

/// Writes dx on the way to the sums for the weight and the bias.
struct LayerNormGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& x,
                                      const ConstView& statistics, const ConstView& weight,
                                      const ConstView& dy, const ConstView& means,
                                      const GradView& dx) {
    const Pack normal = pixel_normalized<T>(x, statistics, site.pixel, site.c);
    const Pack grad = load<T>(dy, site);
    const auto [plain, weighted] = means.as<PixelPair>()[site.pixel];
    const Pack centred = grad * load_row(weight, site) - splat(plain) - normal * weighted;
    store_grad<T>(
        dx, site,
        first_lanes(centred * statistics.as<PixelPair>()[site.pixel].second, x.shape.c - site.c));
    return {grad * normal, copy_of(grad)};
  }
};

struct LayerNormParameterGrads {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& sums, const GradView& dweight,
                                  const GradView& dbias) {
    store_grad<float>(dweight, site, narrowed(sums[0]));
    store_grad<float>(dbias, site, narrowed(sums[1]));
  }
};

}  // namespace unet::kernels::math
