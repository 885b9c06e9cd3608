#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

// A site is a pack of output channels at an input pixel. It transposes four neighbouring input
// packs into one pack for each of its four output pixels, so both sides move whole packs.

UNET_HOST_DEVICE int64_t shuffled_pixel(const ConstView& y, const Site& site, int corner) {
  return y.pixel(site.n, 2 * site.y + corner / 2, 2 * site.x + corner % 2);
}

/// Four packs: those of an input pixel, or those of its four output pixels, row by row.
using Square = Terms<4>;

/// Where the `k`th of the input packs starts that make up the output's channels from `c` on.
UNET_HOST_DEVICE int64_t source_channel(int64_t c, int k) { return 4 * c + int64_t{k} * kPackSize; }

UNET_HOST_DEVICE Square to_corners(const Square& packs) {
  const auto deal = [](const Square& in) {
    return Square{picked<0, 2, 4, 6, 8, 10, 12, 14>(in[0], in[1]),
                  picked<0, 2, 4, 6, 8, 10, 12, 14>(in[2], in[3]),
                  picked<1, 3, 5, 7, 9, 11, 13, 15>(in[0], in[1]),
                  picked<1, 3, 5, 7, 9, 11, 13, 15>(in[2], in[3])};
  };
  return deal(deal(packs));
}

UNET_HOST_DEVICE Square from_corners(const Square& corners) {
  const auto riffle = [](const Square& in) {
    return Square{picked<0, 8, 1, 9, 2, 10, 3, 11>(in[0], in[2]),
                  picked<4, 12, 5, 13, 6, 14, 7, 15>(in[0], in[2]),
                  picked<0, 8, 1, 9, 2, 10, 3, 11>(in[1], in[3]),
                  picked<4, 12, 5, 13, 6, 14, 7, 15>(in[1], in[3])};
  };
  return riffle(riffle(corners));
}

struct PixelShuffle {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const View& y) {
    Square packs;
    for (int k = 0; k < 4; ++k) {
      const int64_t c = source_channel(site.c, k);
      packs[k] = c < x.pitch ? load<T>(x, site.pixel, c) : splat(0);
    }
    const Square corners = to_corners(packs);
    for (int q = 0; q < 4; ++q) store<T>(y, shuffled_pixel(y, site, q), site.c, corners[q]);
  }
};

struct PixelShuffleGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& dy, const GradView& dx) {
    Square corners;
    for (int q = 0; q < 4; ++q) corners[q] = load<T>(dy, shuffled_pixel(dy, site, q), site.c);
    const Square packs = from_corners(corners);
    for (int k = 0; k < 4; ++k) {
      const int64_t c = source_channel(site.c, k);
      if (c < dx.pitch) store_grad<T>(dx, site.pixel, c, packs[k]);
    }
  }
};

}  // namespace unet::kernels::math
