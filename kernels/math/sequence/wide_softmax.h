// `partials` has a pack for each part of each pixel: its largest logit, and the sum of its
// numerators. JoinSoftmax replaces a pixel's first with those of all parts, and the gradient's
// factor.
#pragma once

#include "kernels/math/cross_entropy.h"

namespace unet::kernels::math {

/// The parts take the packs in turn, so that neighbouring threads read neighbouring memory.
struct PartialSoftmax {
  static constexpr int kWeight = 512;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const View& partials) {
    const int64_t classes = logits.shape.c;
    Pack largest = splat(load<T>(logits, site)[0]);
    for (int64_t c = site.c; c < classes; c += partials.shape.c)
      largest = max(largest, first_lanes(load<T>(logits, site.pixel, c), classes - c, largest));
    const Softmax part{lane_max(largest)};
    Pack sum = splat(0);
    for (int64_t c = site.c; c < classes; c += partials.shape.c)
      sum = sum + part.numerators<T>(logits, site.pixel, c);
    store<float>(partials, site, pack_of(part.largest, lane_sum(sum)));
  }
};

struct JoinSoftmax {
  template <class T>
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& weights,
                                      const bool& focal, const UpdateView& partials) {
    Softmax all{load<float>(partials, site.pixel, 0)[0]};
    for (int64_t c = 0; c < partials.shape.c; c += kPackSize) {
      const Pack part = load<float>(partials, site.pixel, c);
      const float largest = std::fmax(all.largest, part[0]);
      all = {largest,
             all.sum * std::exp(all.largest - largest) + part[1] * std::exp(part[0] - largest)};
    }
    const int64_t label = label_at(labels, site.pixel);
    const float weight = label < logits.shape.c ? weight_of(label, weights) : 0;
    const PixelLoss loss =
        weight == 0 ? PixelLoss{}
                    : PixelLoss::of(surprise<T>(all, logits, site.pixel, label), weight, focal);
    store<float>(partials, site.pixel, 0, pack_of(all.largest, 1 / all.sum, weight * loss.slope));
    return {pack_of(loss.value)};
  }
};

struct WideSoftmaxGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& partials,
                                  const ConstView& count, const ConstView& dloss,
                                  const GradView& dlogits) {
    const Pack joined = load<float>(partials, site.pixel, 0);
    if (joined[2] == 0) return store_grad<T>(dlogits, site, splat(0));
    const float slope = joined[2] * *dloss.as<float>() / static_cast<float>(*count.as<double>());
    const Pack probability =
        Softmax{joined[0]}.numerators<T>(logits, site.pixel, site.c) * joined[1];
    store_grad<T>(dlogits, site,
                  (probability - one_hot(label_at(labels, site.pixel), site.c)) * slope);
  }
};

}  // namespace unet::kernels::math
