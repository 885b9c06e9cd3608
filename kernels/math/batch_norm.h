#pragma once

#include <cmath>

#include "kernels/batch_norm.h"
#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

enum MomentRow : uint8_t { kSum, kSumOfSquares, kCount };
enum StatisticRow : uint8_t { kMean, kInverseDeviation, kInverseCount };

/// Sums are taken around the first pixel, which lies within a few deviations of the mean. Around
/// zero, fp32 would lose the variance in the square of a large mean.
struct ShiftedMoments {
  static constexpr int kUnroll = 4;

  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& x) {
    const Pack offset = load<T>(x, site) - load<T>(x, 0, site.c);
    return {copy_of(offset), offset * offset};
  }
};

/// Moves the sums back around zero, where fp64 has digits to spare and ranks can add them up.
UNET_HOST_DEVICE Totals<3> unshifted(const Totals<2>& shifted, const Pack& origin, double count) {
  const Lanes<double>& sum = shifted[kSum];
  const Lanes<double>& squares = shifted[kSumOfSquares];
  return {each_lane_as<double>([&](int i) { return sum[i] + count * origin[i]; }),
          each_lane_as<double>(
              [&](int i) { return squares[i] + origin[i] * (2 * sum[i] + count * origin[i]); }),
          each_lane_as<double>([&](int) { return count; })};
}

struct StoreMoments {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& shifted,
                                  const ConstView& first_pixel, const double& count,
                                  const View& moments) {
    const Totals<3> rows = unshifted(shifted, load<T>(first_pixel, site), count);
    for (size_t row = 0; row < rows.size(); ++row)
      lanes_at<double>(moments, static_cast<int64_t>(row), site.c) = rows[row];
  }
};

UNET_HOST_DEVICE void store_statistics(const View& statistics, const Site& site, const Pack& mean,
                                       const Pack& variance, float inverse_count) {
  const Pack inverse_deviation = splat(1) / sqrt(variance + splat(kBatchNormEpsilon));
  store<float>(statistics, kMean, site.c, mean);
  store<float>(statistics, kInverseDeviation, site.c, inverse_deviation);
  store<float>(statistics, kInverseCount, site.c, splat(inverse_count));
}

UNET_HOST_DEVICE void take_statistics(const Site& site, const Totals<3>& moments,
                                      const RunningStatistics& running, const View& statistics) {
  const double count = std::fmax(moments[kCount][0], 1.0);
  const Lanes<double>& sum = moments[kSum];
  const Lanes<double>& squares = moments[kSumOfSquares];
  const Pack mean = each_lane([&](int i) { return sum[i] / count; });
  const Pack variance =
      relu(each_lane([&](int i) { return (squares[i] - sum[i] * sum[i] / count) / count; }));
  store_statistics(statistics, site, mean, variance, static_cast<float>(1 / count));
  if (!running.mean) return;

  constexpr auto kNew = static_cast<float>(kBatchNormMomentum);
  const Pack unbiased = variance * static_cast<float>(count / std::fmax(count - 1, 1.0));
  store<float>(running.mean, site, load_row(running.mean, site) * (1 - kNew) + mean * kNew);
  store<float>(running.variance, site,
               load_row(running.variance, site) * (1 - kNew) + unbiased * kNew);
  if (site.c == 0) ++*running.batches.as<int64_t>();
}

struct StatisticsOfMoments {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& moments,
                                  const UpdateView& mean, const UpdateView& variance,
                                  const UpdateView& batches, const View& statistics) {
    const auto row = [&](MomentRow which) { return lanes_at<double>(moments, which, site.c); };
    take_statistics(site, {row(kSum), row(kSumOfSquares), row(kCount)}, {mean, variance, batches},
                    statistics);
  }
};

struct StatisticsOfSums {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& shifted,
                                  const ConstView& first_pixel, const double& count,
                                  const UpdateView& mean, const UpdateView& variance,
                                  const UpdateView& batches, const View& statistics) {
    take_statistics(site, unshifted(shifted, load<T>(first_pixel, site), count),
                    {mean, variance, batches}, statistics);
  }
};

struct StoredStatistics {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& mean,
                                  const ConstView& variance, const View& statistics) {
    store_statistics(statistics, site, load_row(mean, site), load_row(variance, site), 0);
  }
};

template <class T>
UNET_HOST_DEVICE Pack normalized(const Site& site, const ConstView& x,
                                 const ConstView& statistics) {
  return (load<T>(x, site) - load_row(statistics, site, kMean)) *
         load_row(statistics, site, kInverseDeviation);
}

template <class T>
UNET_HOST_DEVICE Pack through_activation(const Site& site, const Pack& normal,
                                         const ConstView& weight, const ConstView& bias, bool silu,
                                         const ConstView& y, const ConstView& dy) {
  const Pack grad = load<T>(dy, site);
  if (bias) {
    const Pack value = normal * load_row(weight, site) + load_row(bias, site);
    return silu ? grad * silu_slope(value) : relu_grad(value, grad);
  }
  return y ? relu_grad(load<T>(y, site), grad) : copy_of(grad);
}

struct BatchNorm {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& bias,
                                  const ConstView& residual, const bool& with_relu,
                                  const bool& silu, const View& y) {
    Pack value = normalized<T>(site, x, statistics) * load_row(weight, site) + load_row(bias, site);
    if (residual) value = value + load<T>(residual, site);
    if (silu) value = value * sigmoid(value);
    store<T>(y, site, with_relu ? relu(value) : value);
  }
};

struct BatchNormGradSums {
  template <class T>
  static UNET_HOST_DEVICE Terms<2> at(const Site& site, const ConstView& x,
                                      const ConstView& statistics, const ConstView& weight,
                                      const ConstView& bias, const bool& silu, const ConstView& y,
                                      const ConstView& dy) {
    const Pack normal = normalized<T>(site, x, statistics);
    const Pack grad = through_activation<T>(site, normal, weight, bias, silu, y, dy);
    return {copy_of(grad), grad * normal};
  }
};

struct BatchNormParameterGrads {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<2>& sums,
                                  const ConstView& statistics, const GradView& dweight,
                                  const GradView& dbias, const View& grad_means) {
    const Pack plain = narrowed(sums[0]);
    const Pack weighted = narrowed(sums[1]);
    const Pack inverse_count = load_row(statistics, site, kInverseCount);
    store_grad<float>(dbias, site, plain);
    store_grad<float>(dweight, site, weighted);
    store<float>(grad_means, 0, site.c, plain * inverse_count);
    store<float>(grad_means, 1, site.c, weighted * inverse_count);
  }
};

struct BatchNormGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& statistics,
                                  const ConstView& weight, const ConstView& bias, const bool& silu,
                                  const ConstView& y, const ConstView& dy,
                                  const ConstView& grad_means, const GradView& dx,
                                  const GradView& dresidual) {
    const Pack normal = normalized<T>(site, x, statistics);
    const Pack grad = through_activation<T>(site, normal, weight, bias, silu, y, dy);
    const Pack centred =
        grad - load_row(grad_means, site, 0) - normal * load_row(grad_means, site, 1);
    const Pack gain = load_row(weight, site) * load_row(statistics, site, kInverseDeviation);
    store_grad<T>(dx, site, centred * gain);
    store_grad<T>(dresidual, site, grad);
  }
};

}  // namespace unet::kernels::math
