#include "data/patches/patch_augmentation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unet::data {
namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

/// Whether slices are warped and shrunk each by itself, since they are few or the network is 2-D.
bool in_plane(const VolumePlans& plans) {
  const Index3& patch = plans.patch_size();
  return plans.network.is_2d || std::ranges::max(patch) > 3 * patch[0];
}

double max_degrees(const VolumePlans& plans) {
  const Index3& patch = plans.patch_size();
  if (plans.network.is_2d)
    return 2 * std::max(patch[1], patch[2]) > 3 * std::min(patch[1], patch[2]) ? 15 : 180;
  return in_plane(plans) ? 180 : 30;
}

Matrix rotation_about(int axis, double degrees) {
  const double angle = degrees / 180 * std::numbers::pi;
  const int a = (axis + 1) % 3;
  const int b = (axis + 2) % 3;
  Matrix matrix{};
  matrix[axis][axis] = 1;
  matrix[a][a] = matrix[b][b] = std::cos(angle);
  matrix[b][a] = std::sin(angle);
  matrix[a][b] = -matrix[b][a];
  return matrix;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      for (int k = 0; k < 3; ++k) result[row][column] += a[row][k] * b[k][column];
    }
  }
  return result;
}

/// Draws numbers one after the other.
class Dice {
 public:
  explicit Dice(const Random& random) : random_(random) {}

  double between(double low, double high) { return low + (high - low) * random_.uniform(next_++); }
  bool chance(double probability) { return between(0, 1) < probability; }
  /// Below 1 as often as above it.
  double factor(double low, double high) {
    return chance(0.5) ? between(low, 1) : between(1, high);
  }

 private:
  Random random_;
  uint64_t next_ = 0;
};

}  // namespace

Index3 crop_size(const VolumePlans& plans, const PatchAugmentations& augmentations) {
  const Index3& patch = plans.patch_size();
  const bool rotates = augmentations.has(PatchAugmentation::kRotate);
  if (!rotates && !augmentations.has(PatchAugmentation::kZoom)) return patch;

  // The patch's diagonal, turned about one axis at a time, and then zoomed by less than the most.
  const double degrees = rotates ? std::min(max_degrees(plans), 90.0) : 0;
  Index3 crop{};
  for (int axis = 0; axis < 3; ++axis) {
    auto longest = static_cast<double>(patch[axis]);
    for (int about = 0; about < (plans.network.is_2d ? 1 : 3); ++about) {
      const Matrix turn = rotation_about(about, degrees);
      double length = 0;
      for (int k = 0; k < 3; ++k) length += static_cast<double>(patch[k]) * turn[k][axis];
      longest = std::max(longest, std::abs(length));
    }
    crop[axis] = static_cast<int64_t>(longest / 0.85);
  }
  if (in_plane(plans)) crop[0] = patch[0];
  return crop;
}

PatchDraw PatchDraw::of(const VolumePlans& plans, const PatchAugmentations& augmentations,
                        const Random& random) {
  using enum PatchAugmentation;
  PatchDraw draw{.channels = std::vector<Channel>(plans.channels.size()),
                 .masks = augmentations.any()};
  // Each has numbers of its own, so leaving one out does not change the others.
  auto sometimes = [&, index = 0](PatchAugmentation kind, double probability,
                                  const auto& apply) mutable {
    Dice dice(random.fork(index++));
    if (augmentations.has(kind) && dice.chance(probability)) apply(dice);
  };
  const auto each_channel = [&](double probability, auto apply) {
    return [&draw, probability, apply](Dice& dice) {
      for (Channel& channel : draw.channels) {
        if (dice.chance(probability)) apply(dice, channel);
      }
    };
  };
  const auto factors = [&](double Channel::*field, double low, double high) {
    return each_channel(
        1, [=](Dice& dice, Channel& channel) { channel.*field = dice.factor(low, high); });
  };

  sometimes(kRotate, 0.2, [&](Dice& dice) {
    for (int axis = 0; axis < (in_plane(plans) ? 1 : 3); ++axis)
      draw.degrees[axis] = dice.between(-max_degrees(plans), max_degrees(plans));
  });
  sometimes(kZoom, 0.2, [&](Dice& dice) { draw.zoom = dice.between(0.7, 1.4); });
  sometimes(kNoise, 0.1, [&](Dice& dice) {
    draw.noise = dice.between(0, 0.1);
    draw.noise_seed = random.bits(0);
  });
  sometimes(kBlur, 0.2, each_channel(0.5, [&](Dice& dice, Channel& channel) {
              for (int axis = plans.network.is_2d ? 1 : 0; axis < 3; ++axis)
                channel.blur[axis] = dice.between(0.5, 1);
            }));
  sometimes(kBrightness, 0.15, factors(&Channel::brightness, 0.75, 1.25));
  sometimes(kContrast, 0.15, factors(&Channel::contrast, 0.75, 1.25));
  sometimes(kLowResolution, 0.25, each_channel(0.5, [&](Dice& dice, Channel& channel) {
              const double share = dice.between(0.5, 1);
              channel.resolution = {in_plane(plans) ? 1 : share, share, share};
            }));
  sometimes(kGamma, 0.1, factors(&Channel::inverted_gamma, 0.7, 1.5));
  sometimes(kGamma, 0.3, factors(&Channel::gamma, 0.7, 1.5));
  for (int axis = 0; axis < 3; ++axis)
    sometimes(kFlip, 0.5, [&](Dice& /*dice*/) { draw.flips[axis] = plans.mirror_axes[axis]; });
  return draw;
}

Matrix PatchDraw::warp(const VolumePlans& plans) const {
  Matrix matrix{};
  for (int axis = 0; axis < 3; ++axis)
    matrix[axis][axis] = (axis == 0 && in_plane(plans) ? 1 : zoom) * (flips[axis] ? -1 : 1);
  for (int axis = 0; axis < 3; ++axis)
    matrix = product(rotation_about(axis, degrees[axis]), matrix);
  return matrix;
}

}  // namespace unet::data
