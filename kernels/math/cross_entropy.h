#pragma once

#include <cmath>

#include "kernels/math/exponential.h"
#include "kernels/math/labels.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

// A site is a whole pixel here: the classes are few, and a thread walks over their packs.

/// softmax(logits)[c] = exp(logits[c] − largest) / sum.
struct Softmax {
  float largest;
  float sum = 0;

  template <class T>
  static UNET_HOST_DEVICE Softmax of(const ConstView& logits, int64_t pixel) {
    Pack largest = splat(load<T>(logits, pixel, 0)[0]);
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack value = first_lanes(load<T>(logits, pixel, c), logits.shape.c - c, largest);
      largest = max(largest, value);
    }
    Softmax result{lane_max(largest)};
    Pack sum = splat(0);
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize)
      sum = sum + result.numerators<T>(logits, pixel, c);
    result.sum = lane_sum(sum);
    return result;
  }

  template <class T>
  UNET_HOST_DEVICE Pack numerators(const ConstView& logits, int64_t pixel, int64_t c) const {
    return first_lanes(bounded_exp(load<T>(logits, pixel, c) - splat(largest)), logits.shape.c - c);
  }
};

UNET_HOST_DEVICE float weight_of(int64_t label, const ConstView& weights) {
  if (label < 0) return 0;
  if (!weights) return 1;
  return label < weights.shape.c ? weights.as<float>()[label] : 0.0F;
}

/// −ln of the label's probability.
template <class T>
UNET_HOST_DEVICE float surprise(const Softmax& softmax, const ConstView& logits, int64_t pixel,
                                int64_t label) {
  return std::log(softmax.sum) +
         (softmax.largest - static_cast<float>(logits.as<T>()[pixel * logits.pitch + label]));
}

/// A pixel's term of the loss, and the factor on its probabilities less its one-hot label.
struct PixelLoss {
  float value;
  float slope;

  static UNET_HOST_DEVICE PixelLoss of(float surprise, float weight, bool focal) {
    if (!focal) return {weight * surprise, 1};
    const float miss = -std::expm1(-surprise);
    return {weight * miss * miss * surprise, miss * (miss + 2 * (1 - miss) * surprise)};
  }
};

struct CountLabelled {
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& labels,
                                      const ConstView& weights) {
    return {pack_of(weight_of(label_at(labels, site.pixel), weights))};
  }
};

/// With `dlogits` it also gives the gradient, from the same softmax.
struct CrossEntropy {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& weights,
                                      const bool& focal, const ConstView& count,
                                      const ConstView& dloss, const GradView& dlogits) {
    const int64_t label = label_at(labels, site.pixel);
    const float weight = label < logits.shape.c ? weight_of(label, weights) : 0;
    if (weight == 0) {
      for (int64_t c = 0; c < logits.shape.c; c += kPackSize)
        store_grad<T>(dlogits, site.pixel, c, splat(0));
      return {};
    }
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    const auto loss = PixelLoss::of(surprise<T>(softmax, logits, site.pixel, label), weight, focal);
    if (dlogits.wanted()) {
      const float slope =
          weight * *dloss.as<float>() / static_cast<float>(*count.as<double>()) * loss.slope;
      for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
        const Pack probability = softmax.numerators<T>(logits, site.pixel, c) * (1 / softmax.sum);
        store_grad<T>(dlogits, site.pixel, c, (probability - one_hot(label, c)) * slope);
      }
    }
    return {pack_of(loss.value)};
  }
};

}  // namespace unet::kernels::math
