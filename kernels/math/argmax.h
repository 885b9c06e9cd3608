#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/argmax.h"
#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// The two source positions around a destination's centre, and the share of the second.
struct Between {
  int64_t first;
  int64_t second;
  float share;

  static UNET_HOST_DEVICE Between of(int64_t d, int64_t in, int64_t out) {
    if (in == out) return {d, d, 0};
    // The position, (d + ½) · in / out − ½, in exact units of 1 / (2 · out).
    const int64_t position = std::max<int64_t>((2 * d + 1) * in - out, 0);
    const int64_t first = std::min(position / (2 * out), in - 1);
    return {first, std::min(first + 1, in - 1),
            static_cast<float>(position % (2 * out)) / static_cast<float>(2 * out)};
  }
};

/// The stretched logits at one pixel.
template <class T>
struct StretchedPixel {
  const ConstView& logits;
  int64_t n;
  Between rows;
  Between columns;

  static UNET_HOST_DEVICE StretchedPixel at(const Site& site, const ConstView& logits,
                                            const Stretch& stretch) {
    return {logits, site.n, Between::of(stretch.top + site.y, logits.shape.h, stretch.whole.h),
            Between::of(stretch.left + site.x, logits.shape.w, stretch.whole.w)};
  }

  UNET_HOST_DEVICE Pack pack(int64_t c) const {
    const auto corner = [&](int64_t y, int64_t x) {
      return load<T>(logits, logits.pixel(n, y, x), c);
    };
    if (rows.share == 0 && columns.share == 0) return corner(rows.first, columns.first);
    const auto along = [&](int64_t y) {
      return corner(y, columns.first) * (1 - columns.share) +
             corner(y, columns.second) * columns.share;
    };
    return along(rows.first) * (1 - rows.share) + along(rows.second) * rows.share;
  }

  struct Winner {
    int64_t index = 0;
    float logit = -std::numeric_limits<float>::infinity();
    float poison = 0;  ///< NaN if any logit is not finite.
  };

  UNET_HOST_DEVICE Winner winner() const {
    Winner best;
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack value = pack(c);
      UNET_VECTOR_LOOP
      for (int i = 0; i < kPackSize; ++i) {
        if (c + i < logits.shape.c && value[i] > best.logit) best = {c + i, value[i], best.poison};
      }
      best.poison += lane_sum(value * 0);
    }
    return best;
  }
};

struct Argmax {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const Stretch& stretch,
                                  const View& labels) {
    const auto best = StretchedPixel<T>::at(site, logits, stretch).winner();
    const int64_t winner = best.poison == 0 ? best.index : -1;
    if (labels.dtype == DType::kI64) {
      labels.as<int64_t>()[site.pixel] = winner;
    } else {
      labels.as<uint8_t>()[site.pixel] = static_cast<uint8_t>(winner);
    }
  }
};

struct Probabilities {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const Stretch& stretch,
                                  const UpdateView& y) {
    const auto pixel = StretchedPixel<T>::at(site, logits, stretch);
    const float largest = pixel.winner().logit;
    float sum = 0;
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack value = pixel.pack(c);
      const Pack terms = each_lane(
          [&](int i) { return c + i < logits.shape.c ? std::exp(value[i] - largest) : 0.0F; });
      UNET_VECTOR_LOOP
      for (int i = 0; i < kPackSize; ++i) sum += terms[i];
      store<float>(y, site.pixel, c, terms);
    }
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      store<float>(y, site.pixel, c, load<float>(y, site.pixel, c) * (1 / sum));
    }
  }
};

struct Sigmoids {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const Stretch& stretch,
                                  const View& y) {
    const Pack logit = StretchedPixel<T>::at(site, logits, stretch).pack(site.c);
    store<float>(y, site, first_lanes(sigmoid(logit), y.shape.c - site.c));
  }
};

}  // namespace unet::kernels::math
