#pragma once

#include <algorithm>
#include <limits>

#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// The two source positions around a destination's centre, and the share of the second.
struct Between {
  int64_t first;
  int64_t second;
  float share;

  static UNET_HOST_DEVICE Between of(int64_t d, int64_t in, int64_t out) {
    // The position, (d + ½) · in / out − ½, in exact units of 1 / (2 · out).
    const int64_t position = std::max<int64_t>((2 * d + 1) * in - out, 0);
    const int64_t first = position / (2 * out);
    return {first, std::min(first + 1, in - 1),
            static_cast<float>(position % (2 * out)) / static_cast<float>(2 * out)};
  }
};

struct Argmax {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits, const View& labels) {
    if (logits.shape.h == labels.shape.h && logits.shape.w == labels.shape.w) {
      choose(site, logits, labels, [&](int64_t c) { return load<T>(logits, site.pixel, c); });
      return;
    }
    const Between rows = Between::of(site.y, logits.shape.h, labels.shape.h);
    const Between columns = Between::of(site.x, logits.shape.w, labels.shape.w);
    choose(site, logits, labels, [&](int64_t c) {
      const auto along = [&](int64_t y) {
        return load<T>(logits, logits.pixel(site.n, y, columns.first), c) * (1 - columns.share) +
               load<T>(logits, logits.pixel(site.n, y, columns.second), c) * columns.share;
      };
      return along(rows.first) * (1 - rows.share) + along(rows.second) * rows.share;
    });
  }

  template <class Fetch>
  static UNET_HOST_DEVICE void choose(const Site& site, const ConstView& logits, const View& labels,
                                      const Fetch& fetch) {
    float best = -std::numeric_limits<float>::infinity();
    int64_t winner = 0;
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack value = fetch(c);
      UNET_VECTOR_LOOP
      for (int i = 0; i < kPackSize; ++i) {
        if (c + i < logits.shape.c && value[i] > best) {
          best = value[i];
          winner = c + i;
        }
      }
    }
    labels.as<uint8_t>()[site.pixel] = static_cast<uint8_t>(winner);
  }
};

}  // namespace unet::kernels::math
