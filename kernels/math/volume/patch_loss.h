#pragma once

#include <cmath>

#include "kernels/math/cross_entropy.h"
#include "kernels/math/multilabel.h"
#include "kernels/math/scalar.h"
#include "kernels/volume/patch_loss.h"

namespace unet::kernels::math {

struct ShrinkLabels {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& labels, const int64_t& width,
                                  const Index3& stride, const View& small) {
    const auto centre = [&](int axis, int64_t place) {
      return place * stride[axis] + stride[axis] / 2;
    };
    const int64_t columns = width / stride[2];
    small.as<uint8_t>()[site.pixel] = labels.as<uint8_t>()[labels.pixel(
        site.n, centre(0, site.y),
        centre(1, site.x / columns) * width + centre(2, site.x % columns))];
  }
};

/// One launch sums for all groups: the domain's pixels are one group's voxels, and its channels are
/// the classes of each group in turn.
struct GroupSite {
  int64_t voxel;
  int64_t c;

  static UNET_HOST_DEVICE GroupSite of(const Site& site, const ConstView& logits,
                                       int64_t group_voxels) {
    // In 32 bits, which a GPU divides several times as fast.
    const int64_t group = static_cast<uint32_t>(site.c) / static_cast<uint32_t>(logits.pitch);
    return {group * group_voxels + site.pixel, site.c - group * logits.pitch};
  }
};

/// log_sums: see PixelLogSums. With one pack of classes there are none, and this is the only pass.
struct SoftmaxLossSums {
  template <class T>
  static UNET_HOST_DEVICE Terms<3> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& log_sums,
                                      const int64_t& group_voxels) {
    const auto [voxel, c] = GroupSite::of(site, logits, group_voxels);
    const int64_t label = label_at(labels, voxel);
    if (label < 0) return {};
    const Softmax softmax =
        log_sums ? Softmax{log_sums.as<float>()[voxel], 1} : Softmax::of<T>(logits, voxel);
    const Pack p = softmax.numerators<T>(logits, voxel, c) * (1 / softmax.sum);
    const Pack y = one_hot(label, c);
    const float log_sum = log_sums ? 0 : std::log(softmax.sum);
    const Pack surprise = splat(softmax.largest) - load<T>(logits, voxel, c) + splat(log_sum);
    return {p * y, p + y, surprise * y};
  }
};

struct SigmoidLossSums {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE Terms<3> at(const Site& site, const ConstView& logits,
                                      const ConstView& labels, const ConstView& regions,
                                      const int64_t& group_voxels) {
    const auto [voxel, c] = GroupSite::of(site, logits, group_voxels);
    const int64_t label = label_at(labels, voxel);
    if (label < 0) return {};
    const Pack x = load<T>(logits, voxel, c);
    const Pack p = sigmoid(x);
    const Pack y = load<float>(regions, label, c);
    const Pack tail = bounded_exp(relu(x) * -2 + x);
    return {p * y, p + y, relu(x) - x * y + each_lane([&](int i) { return std::log1p(tail[i]); })};
  }
};

struct LossOfSums {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& sums, const ConstView& count,
                                  const LossFactors& factors, const View& loss,
                                  const View& slopes) {
    constexpr double kSmoothing = 1e-5;
    const int64_t columns = sums.pitch;
    const double per_voxel = factors.entropy / divisor(count);
    double total = 0;
    for (int64_t column = 0; column < columns; ++column) {
      const auto sum = [&](int64_t row) {
        double value = 0;
        for (int64_t part = 0; part < sums.shape.h; ++part)
          value += sums.as<double>()[sums.pixel(0, part, row) * columns + column];
        return value;
      };
      const int64_t c = column % padded(factors.classes);
      const double entropy = c < factors.classes ? per_voxel : 0;
      const double weight = c >= factors.first_class && c < factors.classes ? factors.dice : 0;
      const double sizes = sum(1) + kSmoothing;
      const double dice = (2 * sum(0) + kSmoothing) / sizes;
      total += entropy * sum(2) - weight * dice;
      slopes.as<float>()[column] = static_cast<float>(-2 * weight / sizes);
      slopes.as<float>()[columns + column] = static_cast<float>(weight * dice / sizes);
      slopes.as<float>()[2 * columns + column] = static_cast<float>(entropy);
    }
    store<float>(loss, site, pack_of(static_cast<float>(factors.share * total)));
  }
};

/// The slopes of one patch's group.
struct LossSlopes {
  const ConstView& table;
  int64_t first;

  static UNET_HOST_DEVICE LossSlopes of(const ConstView& table, const ConstView& logits,
                                        int64_t patch) {
    return {table, table.pitch > logits.pitch ? patch * logits.pitch : 0};
  }
  /// The Dice's derivative by the probabilities.
  UNET_HOST_DEVICE Pack dice(int64_t c, const Pack& truth) const {
    return load<float>(table, 0, first + c) * truth + load<float>(table, 1, first + c);
  }
  UNET_HOST_DEVICE Pack entropy(int64_t c) const { return load<float>(table, 2, first + c); }
};

/// A site is a whole voxel. It reads each pack for the last time just before it writes there.
struct SoftmaxLossGrad {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& table,
                                  const ConstView& dloss, const GradView& dlogits) {
    const int64_t label = label_at(labels, site.pixel);
    const LossSlopes slopes = LossSlopes::of(table, logits, site.n);
    const Softmax softmax = Softmax::of<T>(logits, site.pixel);
    const auto probabilities = [&](int64_t c) {
      return softmax.numerators<T>(logits, site.pixel, c) * (1 / softmax.sum);
    };
    Pack weighted = splat(0);
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize)
      weighted = weighted + probabilities(c) * slopes.dice(c, one_hot(label, c));
    const Pack mean = splat(lane_sum(weighted));
    const float factor = label < 0 ? 0 : *dloss.as<float>();
    for (int64_t c = 0; c < logits.shape.c; c += kPackSize) {
      const Pack p = probabilities(c);
      const Pack y = one_hot(label, c);
      store_grad<T>(dlogits, site.pixel, c,
                    (p * (slopes.dice(c, y) - mean) + (p - y) * slopes.entropy(c)) * factor);
    }
  }
};

struct SigmoidLossGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& labels, const ConstView& regions,
                                  const ConstView& table, const ConstView& dloss,
                                  const GradView& dlogits) {
    const int64_t label = label_at(labels, site.pixel);
    if (label < 0) return store_grad<T>(dlogits, site, splat(0));
    const LossSlopes slopes = LossSlopes::of(table, logits, site.n);
    const Pack p = sigmoid(load<T>(logits, site));
    const Pack y = load<float>(regions, label, site.c);
    store_grad<T>(dlogits, site,
                  (p * (splat(1) - p) * slopes.dice(site.c, y) + (p - y) * slopes.entropy(site.c)) *
                      *dloss.as<float>());
  }
};

/// Each patch is a group. winners: U8, each voxel's likeliest class, unless there are regions.
struct PatchDecisions {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE Terms<4> at(const Site& site, const ConstView& logits,
                                      const ConstView& winners, const ConstView& labels,
                                      const ConstView& regions) {
    const auto [voxel, c] = GroupSite::of(site, logits, logits.shape.extent().pixels());
    const int64_t label = label_at(labels, voxel);
    if (label < 0) return {};
    const Pack y = regions ? load<float>(regions, label, c) : one_hot(label, c);
    const Pack predicted =
        regions ? is_positive(load<T>(logits, voxel, c)) : one_hot(winners.as<uint8_t>()[voxel], c);
    return {predicted * y, copy_of(y), copy_of(predicted), splat(1)};
  }
};

struct StorePatchDecisions {
  static UNET_HOST_DEVICE void at(const Site& site, const Totals<4>& totals, const View& counts) {
    for (int row = 0; row < 4; ++row) {
      lanes_at<double>(counts, counts.pixel(site.c / counts.pitch, 0, row), site.c % counts.pitch) =
          totals[row];
    }
  }
};

}  // namespace unet::kernels::math
