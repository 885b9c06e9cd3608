#pragma once

#include <cmath>
#include "kernels/math/pack.h"

namespace unet::kernels::math {

// Every view here is a matrix or a vector. A vector with an element for each row may end before the
// rows of padding, which are all zero.

UNET_HOST_DEVICE float of_row(const ConstView& vector, int64_t row) {
  return row < vector.shape.c ? vector.as<float>()[row] : 0.0F;
}

/// A warp's worth of sites strides along each row. `b` has a's rows, or one for all, or none for
/// ones.
struct RowDotParts {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& a, const ConstView& b,
                                  const View& parts) {
    const int64_t b_row = b.shape.pixels() == 1 ? 0 : site.pixel;
    Pack sum = splat(0);
    for (int64_t c = site.c; c < a.shape.c; c += parts.shape.c)
      sum = sum + load<float>(a, site.pixel, c) * (b ? load<float>(b, b_row, c) : splat(1));
    store<float>(parts, site, sum);
  }
};

struct JoinRowDots {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& parts, const View& dots) {
    Pack sum = splat(0);
    for (int64_t c = 0; c < parts.shape.c && site.pixel < parts.shape.pixels(); c += kPackSize)
      sum = sum + load<float>(parts, site.pixel, c);
    dots.as<float>()[site.pixel] = lane_sum(sum);
  }
};

struct WeightNorm {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& stored, const ConstView& gain,
                                  const ConstView& squares, const View& filter) {
    const bool real = site.pixel < gain.shape.c;
    const float factor =
        real ? of_row(gain, site.pixel) / std::sqrt(of_row(squares, site.pixel)) : 0;
    store<T>(filter, site, load<float>(stored, site) * factor);
  }
};

/// `along` is each row's Σ dfilter · stored.
struct WeightNormGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& stored, const ConstView& gain,
                                  const ConstView& squares, const ConstView& along,
                                  const ConstView& dfilter, const GradView& dstored,
                                  const GradView& dgain) {
    const int64_t row = site.pixel;
    const float inverse = row < gain.shape.c ? 1 / std::sqrt(of_row(squares, row)) : 0;
    const float slope = of_row(along, row) * inverse;
    store_grad<float>(dstored, site,
                      (load<float>(dfilter, site) - load<float>(stored, site) * (slope * inverse)) *
                          (of_row(gain, row) * inverse));
    if (site.c == 0 && dgain.wanted())
      dgain.as<float>()[row] = slope + (dgain.adds() ? dgain.as<float>()[row] : 0);
  }
};

struct WeightedRows {
  static UNET_HOST_DEVICE Terms<1> at(const Site& site, const ConstView& stored,
                                      const ConstView& u) {
    return {load<float>(stored, site) * of_row(u, site.pixel)};
  }
};

struct NarrowSums {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sums, const View& vector) {
    store<float>(vector, site, each_lane([&](int i) { return sums.as<double>()[site.c + i]; }));
  }
};

struct Unit {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& square,
                                  const UpdateView& vector) {
    store<float>(
        vector, site,
        load<float>(vector, site) * (1 / std::fmax(std::sqrt(*square.as<float>()), 1e-12F)));
  }
};

struct SpectralNorm {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& stored, const ConstView& sigma,
                                  const View& filter) {
    store<T>(filter, site, load<float>(stored, site) * (1 / *sigma.as<float>()));
  }
};

/// `along` is the scalar Σ dfilter · stored.
struct SpectralNormGrad {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& u, const ConstView& v,
                                  const ConstView& sigma, const ConstView& along,
                                  const ConstView& dfilter, const GradView& dstored) {
    const float inverse = 1 / *sigma.as<float>();
    const Pack through_sigma =
        load_row(v, site) * (of_row(u, site.pixel) * *along.as<float>() * inverse);
    store_grad<float>(dstored, site, (load<float>(dfilter, site) - through_sigma) * inverse);
  }
};

}  // namespace unet::kernels::math
