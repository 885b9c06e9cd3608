#pragma once

#include <cmath>

#include "kernels/math/exponential.h"
#include "kernels/math/labels.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// A pack's classes are one byte of the bits. Each lane is 0 or 1.
UNET_HOST_DEVICE Pack truth_at(const ConstView& bits, const Site& site) {
  const int byte = bits.as<uint8_t>()[site.pixel * bits.pitch + site.c / kPackSize];
  return each_lane([&](int i) { return byte >> i & 1; });
}

UNET_HOST_DEVICE Pack is_positive(const Pack& x) {
  return each_lane([&](int i) { return x[i] > 0 ? 1.0F : 0.0F; });
}

/// With `dlogits` it also gives the gradient. The padding has no weight, so it stays zero.
struct BinaryCrossEntropy {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& bits,
                                      const ConstView& weights, const bool& focal,
                                      const ConstView& count, const ConstView& dloss,
                                      const GradView& dlogits) {
    if (label_at(labels, site.pixel) < 0) {
      store_grad<T>(dlogits, site, splat(0));
      return {};
    }
    const Pack y = truth_at(bits, site);
    const Pack weight =
        load_row(weights, site, 0) * (splat(1) - y) + load_row(weights, site, 1) * y;
    // z is the logit of the wrong answer, so −ln of the right one's probability is softplus(z).
    const Pack sign = splat(1) - y * 2;
    const Pack z = load<T>(logits, site) * sign;
    const Pack tail = bounded_exp(relu(z) * -2 + z);
    const Pack surprise = relu(z) + each_lane([&](int i) { return std::log1p(tail[i]); });
    const Pack miss = sigmoid(z);
    if (dlogits.wanted()) {
      const Pack slope = focal ? miss * miss * (miss + (splat(1) - miss) * surprise * 2) : miss;
      const float factor = *dloss.as<float>() / static_cast<float>(*count.as<double>());
      store_grad<T>(dlogits, site, weight * sign * slope * factor);
    }
    return {focal ? weight * surprise * miss * miss : weight * surprise};
  }
};

struct SigmoidOverlaps {
  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& bits) {
    if (label_at(labels, site.pixel) < 0) return {};
    const Pack p = sigmoid(load<T>(logits, site));
    const Pack y = truth_at(bits, site);
    return {p * y, p + y};
  }
};

struct SigmoidDiceGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& bits,
                                  const ConstView& slopes, const ConstView& dloss,
                                  const GradView& dlogits) {
    const Pack p = sigmoid(load<T>(logits, site));
    const Pack slope = load_row(slopes, site, 2 * site.n) * truth_at(bits, site) +
                       load_row(slopes, site, 2 * site.n + 1);
    const float factor = label_at(labels, site.pixel) < 0 ? 0 : *dloss.as<float>();
    store_grad<T>(dlogits, site, p * (splat(1) - p) * slope * factor);
  }
};

struct Decisions {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& bits) {
    if (label_at(labels, site.pixel) < 0) return {};
    const Pack predicted = is_positive(load<T>(logits, site));
    const Pack y = truth_at(bits, site);
    return {predicted * y, y, predicted, splat(1)};
  }
};

}  // namespace unet::kernels::math
