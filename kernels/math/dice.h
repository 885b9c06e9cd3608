#pragma once

#include "kernels/math/cross_entropy.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Each pixel's ln Σ exp, one float a pixel, so that a site need not visit the other classes.
struct PixelLogSums {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const View& log_sums) {
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    log_sums.as<float>()[site.pixel] = softmax.largest + std::log(softmax.sum);
  }
};

struct Overlaps {
  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& log_sums) {
    const int64_t label = label_at(labels, site.pixel);
    if (label < 0) return {};
    const Pack p =
        Softmax{log_sums.as<float>()[site.pixel]}.numerators<T>(logits, site.pixel, site.c);
    const Pack y = one_hot(label, site.c);
    return {p * y, p + y};
  }
};

struct DiceLoss {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& overlaps,
                                  const ConstView& weights, const float& factor, const View& loss,
                                  const View& slopes) {
    constexpr double kSmoothing = 1e-6;
    const int64_t pitch = overlaps.pitch;
    double sum = 0;
    for (int64_t i = 0; i < overlaps.shape.n * pitch; ++i) {
      const int64_t at = 2 * i - i % pitch;
      const double weight = factor * weights.as<float>()[i % pitch];
      const double sizes = overlaps.as<double>()[at + pitch] + kSmoothing;
      const double dice = (2 * overlaps.as<double>()[at] + kSmoothing) / sizes;
      sum += weight * (1 - dice);
      slopes.as<float>()[at] = static_cast<float>(-2 * weight / sizes);
      slopes.as<float>()[at + pitch] = static_cast<float>(weight * dice / sizes);
    }
    store<float>(loss, site, pack_of(static_cast<float>(sum)));
  }
};

struct DiceGrad {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& slopes,
                                  const ConstView& dloss, const GradView& dlogits) {
    const int64_t label = label_at(labels, site.pixel);
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    const auto p = [&](int64_t c) {
      return softmax.numerators<T>(logits, site.pixel, c) * (1 / softmax.sum);
    };
    const auto slope = [&](int64_t c) {
      return load<float>(slopes, 2 * site.n, c) * one_hot(label, c) +
             load<float>(slopes, 2 * site.n + 1, c);
    };
    float mean = 0;
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) mean += lane_sum(p(c) * slope(c));
    const float factor = label < 0 ? 0 : *dloss.as<float>();
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize)
      store_grad<T>(dlogits, site.pixel, c, p(c) * (slope(c) - splat(mean)) * factor);
  }
};

}  // namespace unet::kernels::math
