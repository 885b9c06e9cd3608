#pragma once

#include "kernels/math/pack.h"

namespace unet::kernels::math {

// A site is a pack of output channels at an input pixel. It transposes four neighbouring input
// packs into one pack for each of its four output pixels, so both sides move whole packs.

UNET_HOST_DEVICE int64_t shuffled_pixel(const ConstView& y, const Site& site, int corner) {
  return y.pixel(site.n, 2 * site.y + corner / 2, 2 * site.x + corner % 2);
}

struct PixelShuffle {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const View& y) {
    Pack in[4];
    for (int k = 0; k < 4; ++k) {
      const int64_t c = 4 * site.c + int64_t{k} * kPackSize;
      in[k] = c < x.pitch ? load<T>(x, site.pixel, c) : splat(0);
    }
    for (int q = 0; q < 4; ++q) {
      store<T>(y, shuffled_pixel(y, site, q), site.c,
               pack_of(in[0][q], in[0][q + 4], in[1][q], in[1][q + 4], in[2][q], in[2][q + 4],
                       in[3][q], in[3][q + 4]));
    }
  }
};

struct PixelShuffleGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& dy, const GradView& dx) {
    Pack in[4];
    for (int q = 0; q < 4; ++q) in[q] = load<T>(dy, shuffled_pixel(dy, site, q), site.c);
    for (int k = 0; k < 4; ++k) {
      const int64_t c = 4 * site.c + int64_t{k} * kPackSize;
      const int i = 2 * k;
      if (c < dx.pitch) {
        store_grad<T>(dx, site.pixel, c,
                      pack_of(in[0][i], in[1][i], in[2][i], in[3][i], in[0][i + 1], in[1][i + 1],
                              in[2][i + 1], in[3][i + 1]));
      }
    }
  }
};

}  // namespace unet::kernels::math
