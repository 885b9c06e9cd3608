#pragma once

#include <algorithm>
#include <cmath>
#include "kernels/math/pack.h"

namespace unet::kernels::math {

// Neighbouring threads take neighbouring columns, so a walk down the rows is coalesced.

inline constexpr int64_t kRowsInRun = 64;

/// ln Σ exp over rows [first, last).
UNET_HOST_DEVICE Pack log_sum(const ConstView& values, int64_t first, int64_t last, int64_t c) {
  const auto row = [&](int64_t i) {
    return first_lanes(load<float>(values, i, c), values.shape.c - c);
  };
  Pack largest = row(first);
  for (int64_t i = first + 1; i < last; ++i)
    largest = lanewise([](const auto& a, const auto& b) { return b > a ? b : a; }, largest, row(i));
  Pack sum = splat(0);
  for (int64_t i = first; i < last; ++i) {
    const Pack below = row(i) - largest;
    sum = sum + each_lane([&](int lane) { return std::exp(below[lane]); });
  }
  return largest + each_lane([&](int lane) { return std::log(sum[lane]); });
}

/// A site is a run of rows. That of the runs' results is that of the whole.
struct LogSums {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& values, const int64_t& run,
                                  const View& results) {
    const int64_t first = site.pixel * run;
    store<float>(results, site,
                 log_sum(values, first, std::min(first + run, values.shape.pixels()), site.c));
  }
};

struct ColumnShares {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& scores,
                                  const ConstView& log_sums, const View& shares) {
    const Pack below = load<float>(scores, site) - load_row(log_sums, site);
    store<T>(
        shares, site,
        first_lanes(each_lane([&](int i) { return std::exp(below[i]); }), scores.shape.c - site.c));
  }
};

/// A site is one pixel of y, and so one column.
struct PixelDots {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& y, const ConstView& dy,
                                  const View& dots) {
    Pack sum = splat(0);
    for (int64_t c = 0; c < y.shape.c; c += kPackSize)
      sum = sum + load<T>(y, site.pixel, c) * load<T>(dy, site.pixel, c);
    dots.as<float>()[site.pixel] = lane_sum(sum);
  }
};

struct ColumnSharesGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& dshares, const ConstView& dots,
                                  const UpdateView& shares) {
    const Pack grad = load<T>(shares, site) * (load<float>(dshares, site) - load_row(dots, site));
    store<T>(shares, site, first_lanes(grad, shares.shape.c - site.c));
  }
};

}  // namespace unet::kernels::math
