#pragma once

#include "kernels/math/pixel_shuffle.h"

namespace unet::kernels::math {

// As for pixel shuffle, a site is a pack of output channels at an input pixel.

template <class T>
UNET_HOST_DEVICE Square with_bias(const ConstView& x, const ConstView& bias, int64_t pixel,
                                  int64_t c) {
  Square packs;
  for (int k = 0; k < 4; ++k) {
    packs[k] = load<T>(x, pixel, source_channel(c, k));
    if (bias) packs[k] = packs[k] + load<float>(bias, 0, source_channel(c, k));
  }
  return packs;
}

template <class T>
UNET_HOST_DEVICE Square activated(const ConstView& x, const ConstView& bias, int64_t pixel,
                                  int64_t c) {
  Square packs = with_bias<T>(x, bias, pixel, c);
  for (Pack& pack : packs) pack = relu(pack);
  return to_corners(packs);
}

/// A site's word in a mask of bits.
template <class Byte>
UNET_HOST_DEVICE auto& word_at(const BasicView<Byte>& bits, const Site& site) {
  return bits.template as<uint32_t>()[(site.pixel * bits.pitch + site.c / 2) / sizeof(uint32_t)];
}

struct Upsample {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& bias,
                                  const View& y, const View& bits) {
    const Square corners = activated<T>(x, bias, site.pixel, site.c);
    for (int q = 0; q < 4; ++q) store<T>(y, shuffled_pixel(y, site, q), site.c, corners[q]);
    if (!bits) return;
    uint32_t word = 0;
    UNET_UNROLL
    for (int bit = 0; bit < 4 * kPackSize; ++bit)
      word |= uint32_t{corners[bit / kPackSize][bit % kPackSize] != 0} << bit;
    word_at(bits, site) = word;
  }
};

/// Each output is the mean of a pixel and its neighbours above and to the left. At an edge, a pixel
/// stands in for the neighbour that it lacks.
struct BlurredUpsample {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& bias,
                                  const View& y) {
    // A square's values, each added to the one on its left. With selects in place of branches,
    // every lane may be needed, so every load is a whole pack.
    const auto across = [&](int64_t pixel) {
      const Square own = activated<T>(x, bias, pixel, site.c);
      const Square left = activated<T>(x, bias, site.x > 0 ? pixel - 1 : pixel, site.c);
      return Square{either(site.x, left[0], left[1]) + own[0], own[0] + own[1],
                    either(site.x, left[2], left[3]) + own[2], own[2] + own[3]};
    };
    const Square own = across(site.pixel);
    const Square above = across(site.y > 0 ? site.pixel - x.shape.w : site.pixel);
    for (int q = 0; q < 2; ++q) {
      store<T>(y, shuffled_pixel(y, site, q), site.c,
               (either(site.y, above[q], above[q + 2]) + own[q]) * 0.25F);
      store<T>(y, shuffled_pixel(y, site, q + 2), site.c, (own[q] + own[q + 2]) * 0.25F);
    }
  }

  static UNET_HOST_DEVICE Pack either(int64_t position, const Pack& at_edge, const Pack& inside) {
    return lanewise([](const auto& p, const auto& a, const auto& b) { return p > 0.0F ? b : a; },
                    splat(static_cast<float>(position)), at_edge, inside);
  }
};

// Each of these stores dx, and gives it as the terms of the bias's gradient.

template <class T, class Mask>
UNET_HOST_DEVICE Terms<4> unshuffle_grad(const Site& site, const ConstView& dy, const GradView& dx,
                                         const Mask& mask) {
  Square corners;
  UNET_UNROLL
  for (int q = 0; q < 4; ++q) {
    const int64_t pixel = shuffled_pixel(dy, site, q);
    corners[q] = relu_grad(mask(q, pixel), load<T>(dy, pixel, site.c));
  }
  const Square packs = from_corners(corners);
  for (int k = 0; k < 4; ++k) store_grad<T>(dx, site.pixel, source_channel(site.c, k), packs[k]);
  return packs;
}

struct UpsampleGrad {
  template <class T>
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& y, const ConstView& dy,
                                      const GradView& dx) {
    return unshuffle_grad<T>(site, dy, dx,
                             [&](int /*q*/, int64_t pixel) { return load<T>(y, pixel, site.c); });
  }
};

struct UpsampleGradByBits {
  template <class T>
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& bits, const ConstView& dy,
                                      const GradView& dx) {
    const uint32_t word = word_at(bits, site);
    return unshuffle_grad<T>(site, dy, dx, [&](int q, int64_t /*pixel*/) {
      return each_lane([&](int i) { return (word >> (q * kPackSize + i) & 1) != 0 ? 1.0F : 0.0F; });
    });
  }
};

struct BlurredUpsampleGrad {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& x, const ConstView& bias,
                                      const ConstView& dy, const GradView& dx) {
    Square corners{};
    for (int i = 0; i < 3 && 2 * site.y + i < dy.shape.h; ++i) {
      const int64_t pixel = dy.pixel(site.n, 2 * site.y + i, 2 * site.x);
      const Pack middle = load<T>(dy, pixel + 1, site.c);
      const Pack left = load<T>(dy, pixel, site.c) * (site.x == 0 ? 2.0F : 1.0F) + middle;
      const Pack right = site.x + 1 < x.shape.w ? middle + load<T>(dy, pixel + 2, site.c) : middle;
      const float share = i == 0 && site.y == 0 ? 0.5F : 0.25F;
      const auto add_to = [&](Pack& first, Pack& second) {
        first = first + left * share;
        second = second + right * share;
      };
      if (i < 2) add_to(corners[0], corners[1]);
      if (i > 0) add_to(corners[2], corners[3]);
    }
    const Square inputs = with_bias<T>(x, bias, site.pixel, site.c);
    Square packs = from_corners(corners);
    for (int k = 0; k < 4; ++k) {
      packs[k] = relu_grad(inputs[k], packs[k]);
      store_grad<T>(dx, site.pixel, source_channel(site.c, k), packs[k]);
    }
    return packs;
  }
};

struct StoreUpsampleBiasGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<4>& sums, const GradView& dbias) {
    for (int k = 0; k < 4; ++k)
      store_grad<float>(dbias, 0, source_channel(site.c, k), narrowed(sums[k]));
  }
};

}  // namespace unet::kernels::math
