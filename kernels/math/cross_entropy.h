#pragma once

#include <cmath>
#include <limits>

#include "core/labels.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

// A site is a whole pixel here: the classes are few, and a thread walks over their packs.

/// softmax(logits)[c] = exp(logits[c] − largest) / sum.
struct Softmax {
  float largest = -std::numeric_limits<float>::infinity();
  float sum = 0;

  template <class T>
  static UNET_HOST_DEVICE Softmax of(const ConstView& logits, int64_t pixel) {
    Softmax result;
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack value = load<T>(logits, pixel, c);
      UNET_VECTOR_LOOP
      for (int i = 0; i < kPackSize; ++i) {
        if (c + i < logits.shape.c && value[i] > result.largest) result.largest = value[i];
      }
    }
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack terms = result.numerators<T>(logits, pixel, c);
      UNET_VECTOR_LOOP
      for (int i = 0; i < kPackSize; ++i) result.sum += terms[i];
    }
    return result;
  }

  template <class T>
  UNET_HOST_DEVICE Pack numerators(const ConstView& logits, int64_t pixel, int64_t c) const {
    const Pack value = load<T>(logits, pixel, c);
    return each_lane(
        [&](int i) { return c + i < logits.shape.c ? std::exp(value[i] - largest) : 0.0F; });
  }
};

UNET_HOST_DEVICE float weight_of(uint8_t label, const ConstView& weights) {
  if (weights) return label < weights.shape.c ? weights.as<float>()[label] : 0.0F;
  return label == kIgnoredLabel ? 0.0F : 1.0F;
}

struct CountLabelled {
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& labels,
                                      const ConstView& weights) {
    return {pack_of(weight_of(labels.as<uint8_t>()[site.pixel], weights))};
  }
};

struct CrossEntropy {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& weights) {
    const uint8_t label = labels.as<uint8_t>()[site.pixel];
    if (label >= logits.shape.c) return {};
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    const auto logit = static_cast<float>(logits.as<T>()[site.pixel * logits.pitch + label]);
    return {
        pack_of(weight_of(label, weights) * (std::log(softmax.sum) + (softmax.largest - logit)))};
  }
};

struct MeanLoss {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sum, const ConstView& count,
                                  const View& loss) {
    const double mean = *sum.as<double>() / (*count.as<double>() > 0 ? *count.as<double>() : 1.0);
    store<float>(loss, site, pack_of(static_cast<float>(mean)));
  }
};

struct CrossEntropyGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& weights,
                                  const ConstView& count, const ConstView& dloss,
                                  const GradView& dlogits) {
    const uint8_t label = labels.as<uint8_t>()[site.pixel];
    if (label >= logits.shape.c || weight_of(label, weights) == 0) {
      for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
        store_grad<T>(dlogits, site.pixel, c, splat(0));
      }
      return;
    }
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    const float weight =
        weight_of(label, weights) * *dloss.as<float>() / static_cast<float>(*count.as<double>());
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack probability = softmax.numerators<T>(logits, site.pixel, c) * (1 / softmax.sum);
      const Pack truth =
          where_equal(lane_numbers(), splat(static_cast<float>(label - c)), splat(1));
      store_grad<T>(dlogits, site.pixel, c, (probability - truth) * weight);
    }
  }
};

}  // namespace unet::kernels::math
