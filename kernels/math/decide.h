#pragma once

#include <bit>

#include "core/image/labels.h"
#include "kernels/decide.h"
#include "kernels/math/argmax.h"

namespace unet::kernels::math {

UNET_HOST_DEVICE Decision decision_of(int64_t label, Decision::State state, float probability) {
  return {static_cast<uint8_t>(label), state,
          static_cast<uint16_t>(std::rint(std::min(1.0F, probability) * Decision::kCertain))};
}

/// Of classes that exclude each other.
template <class T>
UNET_HOST_DEVICE Decision decide_among(const StretchedPixel<T>& pixel, const DecisionRule& rule) {
  const auto winner = pixel.winner();
  if (winner.poison != 0) return {0, Decision::kNoData};
  const int64_t classes = pixel.logits.shape.c;
  const bool has_boundary = rule.decode == Decode::kArgmaxWithBoundary;

  // Each term is a probability times `sum`.
  float sum = 0;

  float boundary = 0;
  float best = 0;
  float best_logit = -std::numeric_limits<float>::infinity();
  int64_t label = rule.background;
  for (int64_t c = 0; c < classes; c += kPackSize) {
    const Pack logits = pixel.pack(c);
    UNET_VECTOR_LOOP
    for (int i = 0; i < kPackSize; ++i) {
      if (c + i >= classes) continue;
      const float term = std::exp(logits[i] - winner.logit);
      sum += term;
      if (c + i == rule.background) continue;
      if (has_boundary && c + i == classes - 1) {
        boundary = term;
      } else if (logits[i] > best_logit) {
        best = term;
        best_logit = logits[i];
        label = c + i;
      }
    }
  }
  const float probability = (best + boundary) / sum;
  const bool is_object =
      rule.threshold > 0 ? probability >= rule.threshold : winner.index != rule.background;
  const Decision::State part = boundary > best ? Decision::kBoundary : Decision::kInside;
  return decision_of(label, is_object ? part : Decision::kBackground, probability);
}

/// Calls take(layer, decision) for the site's layers.
template <class T, class Take>
UNET_HOST_DEVICE void each_decision(const Site& site, const ConstView& logits,
                                    const Stretch& stretch, const DecisionRule& rule,
                                    const Take& take) {
  const auto pixel = StretchedPixel<T>::at(site, logits, stretch);
  if (rule.decode != Decode::kSigmoid) return take(0, decide_among(pixel, rule));
  const Pack logit = pixel.pack(site.c);
  const Pack probability = sigmoid(logit);
  UNET_VECTOR_LOOP
  for (int i = 0; i < kPackSize; ++i) {
    if (site.c + i >= logits.shape.c) continue;
    const bool is_object = rule.threshold > 0 ? probability[i] >= rule.threshold : logit[i] > 0;
    take(site.c + i, decision_of(site.c + i, is_object ? Decision::kInside : Decision::kBackground,
                                 probability[i]));
  }
}

struct Decide {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const Stretch& stretch,
                                  const DecisionRule& rule, const View& decisions) {
    // As one word: nvcc would store each member by itself.
    auto* const own = reinterpret_cast<uint32_t*>(decisions.data + site.pixel * decisions.pitch);
    each_decision<T>(site, logits, stretch, rule, [&](int64_t layer, Decision decision) {
      own[layer] = std::bit_cast<uint32_t>(decision);
    });
  }
};

struct DecideLabels {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const Stretch& stretch,
                                  const DecisionRule& rule, const View& labels) {
    uint8_t* const own = labels.as<uint8_t>() + site.pixel * labels.pitch;
    each_decision<T>(site, logits, stretch, rule, [&](int64_t layer, Decision decision) {
      if (rule.decode == Decode::kSigmoid) {
        own[layer] = decision.is_object() ? UINT8_MAX : 0;
      } else if (decision.state == Decision::kNoData) {
        own[layer] = kIgnoredLabel;
      } else {
        own[layer] = decision.is_object() ? decision.label : rule.background;
      }
    });
  }
};

}  // namespace unet::kernels::math
