#pragma once

#include "kernels/math/batch_norm.h"
#include "kernels/volume/instance_norm.h"

namespace unet::kernels::math {

/// A site of x, and the same channels of its item in the tables.
struct InstanceSite {
  Site in_x;
  Site in_tables;

  static UNET_HOST_DEVICE Site place(int64_t pixel, int64_t c) { return {pixel, c, 0, 0, 0}; }

  static UNET_HOST_DEVICE InstanceSite of(const Site& site, const ConstView& x) {
    return {site, place(0, site.n * x.pitch + site.c)};
  }

  /// A sum runs over one item's pixels, with the channels of all items side by side.
  static UNET_HOST_DEVICE InstanceSite of_sum(const Site& site, const ConstView& x) {
    const int64_t n = site.c < x.pitch ? 0 : site.c / x.pitch;  // The CPU never has to divide.
    return {place(x.pixel(n, 0, 0) + site.pixel, site.c - n * x.pitch), place(0, site.c)};
  }
};

/// Around each item's first pixel, for the reason that ShiftedMoments gives.
struct InstanceMoments {
  static constexpr int kUnroll = 4;

  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& x) {
    const Site own = InstanceSite::of_sum(site, x).in_x;
    const Pack offset = load<T>(x, own) - load<T>(x, own.pixel - site.pixel, own.c);
    return {copy_of(offset), offset * offset};
  }
};

/// `origins` has each item's first pixel. It writes whichever of its two results is present.
struct InstanceStatistics {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& shifted,
                                  const ConstView& origins, const double& count,
                                  const View& moments, const View& statistics) {
    const int64_t pitch = padded(origins.shape.c);
    const Totals<3> rows =
        unshifted(shifted, load<T>(origins, site.c / pitch, site.c % pitch), count);
    if (statistics) return take_statistics(site, rows, {}, statistics);
    for (size_t row = 0; row < rows.size(); ++row)
      lanes_at<double>(moments, static_cast<int64_t>(row), site.c) = rows[row];
  }
};

/// `value` where `sign` is above zero, and so many times that elsewhere.
UNET_HOST_DEVICE Pack leaked(const Pack& sign, const Pack& value, float slope) {
  return lanewise([](const auto& s, const auto& v, const auto& low) { return s > 0.0F ? v : low; },
                  sign, value, value * slope);
}

template <class T>
UNET_HOST_DEVICE Pack normalized(const InstanceSite& site, const ConstView& x,
                                 const ConstView& statistics) {
  return (load<T>(x, site.in_x) - load_row(statistics, site.in_tables, kMean)) *
         load_row(statistics, site.in_tables, kInverseDeviation);
}

template <class T>
UNET_HOST_DEVICE Pack through_leaky_relu(const Site& site, const Pack& normal,
                                         const ConstView& weight, const ConstView& bias,
                                         float slope, const ConstView& y, const ConstView& dy) {
  const Pack sign = y ? load<T>(y, site) : normal * load_row(weight, site) + load_row(bias, site);
  return leaked(sign, load<T>(dy, site), slope);
}

struct InstanceNorm {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& bias,
                                  const float& slope, const ConstView& residual, const View& y) {
    Pack value = normalized<T>(InstanceSite::of(site, x), x, statistics) * load_row(weight, site) +
                 load_row(bias, site);
    if (residual) value = value + load<T>(residual, site);
    store<T>(y, site, leaked(value, value, slope));
  }
};

struct InstanceNormGradSums {
  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& x,
                                      const ConstView& statistics, const ConstView& weight,
                                      const ConstView& bias, const float& slope, const ConstView& y,
                                      const ConstView& dy) {
    const InstanceSite own = InstanceSite::of_sum(site, x);
    const Pack normal = normalized<T>(own, x, statistics);
    const Pack grad = through_leaky_relu<T>(own.in_x, normal, weight, bias, slope, y, dy);
    return {copy_of(grad), grad * normal};
  }
};

struct StoreInstanceGradSums {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& totals, const View& sums) {
    store<float>(sums, 0, site.c, narrowed(totals[0]));
    store<float>(sums, 1, site.c, narrowed(totals[1]));
  }
};

/// Adds up the items' sums, and leaves their means in their place.
struct InstanceNormParameterGrads {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& statistics,
                                  const int64_t& pitch, const UpdateView& sums,
                                  const GradView& dweight, const GradView& dbias) {
    for (int row = 0; row < 2; ++row) {
      Pack total = splat(0);
      for (int64_t c = site.c; c < sums.shape.c; c += pitch) {
        const Pack sum = load<float>(sums, row, c);
        total = total + sum;
        store<float>(sums, row, c, sum * load<float>(statistics, kInverseCount, c));
      }
      if (row == 0) store_grad<float>(dbias, site, total);
      if (row == 1) store_grad<float>(dweight, site, total);
    }
  }
};

struct InstanceNormGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& bias,
                                  const float& slope, const ConstView& y,
                                  const ConstView& grad_means, const UpdateView& dy,
                                  const GradView& dresidual) {
    const InstanceSite own = InstanceSite::of(site, x);
    const Pack normal = normalized<T>(own, x, statistics);
    const Pack grad = through_leaky_relu<T>(site, normal, weight, bias, slope, y, dy);
    const Pack centred = grad - load_row(grad_means, own.in_tables, 0) -
                         normal * load_row(grad_means, own.in_tables, 1);
    const Pack gain =
        load_row(weight, site) * load_row(statistics, own.in_tables, kInverseDeviation);
    store<T>(dy, site, centred * gain);
    store_grad<T>(dresidual, site, grad);
  }
};

}  // namespace unet::kernels::math
