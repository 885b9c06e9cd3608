#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/image/labels.h"
#include "core/random.h"
#include "kernels/math/argmax.h"
#include "kernels/math/labels.h"
#include "kernels/math/volume/patch_source.h"

namespace unet::kernels::math {

// Intensities are changed in `planes`: fp32 [2 · n · C, D, H, W], which has two copies of each
// channel of each patch, for the steps that cannot work in place. A site is eight voxels along x.

/// One channel of one patch.
struct PatchPlane {
  const PackedPatch& patch;
  int64_t c;
  const PackedChannel& channel;
  int64_t index;

  static UNET_HOST_DEVICE PatchPlane of(const ConstView& table, const PatchPart& part,
                                        int64_t index) {
    const PackedPatch& patch = patch_at(table, part, index / part.channels);
    const int64_t c = index % part.channels;
    return {patch, c, channel_of(patch, c), index};
  }

  /// The copy that has the voxels before `step`. The blur's three passes lead from 1 to 0.
  UNET_HOST_DEVICE int copy_before(PackedChannel::Step step) const {
    if (step <= PackedChannel::kBlur) return channel.has(PackedChannel::kBlur) ? 1 : 0;
    return step > PackedChannel::kLowResolution && channel.has(PackedChannel::kLowResolution) ? 1
                                                                                              : 0;
  }
  UNET_HOST_DEVICE int64_t row(const ConstView& planes, int copy, int64_t z, int64_t y) const {
    return planes.pixel(2 * index + copy, z, y);
  }
  UNET_HOST_DEVICE const float* voxels(const ConstView& planes, int copy, int64_t z,
                                       int64_t y) const {
    return planes.as<float>() + row(planes, copy, z, y) * planes.pitch;
  }

  /// Replaces the site's voxels by change(voxels).
  template <class Change>
  UNET_HOST_DEVICE void update(const View& planes, PackedChannel::Step step, const Site& site,
                               const Change& change) const {
    const int64_t at = row(planes, copy_before(step), site.y, site.x);
    store<float>(planes, at, site.c, change(load<float>(planes, at, site.c)));
  }
};

/// Standard normal numbers, by Box and Muller's method.
UNET_HOST_DEVICE Pack normal_pack(std::array<uint32_t, 2> key, int64_t row, int64_t x) {
  const auto words = [&](uint32_t which) {
    return philox({static_cast<uint32_t>(row), static_cast<uint32_t>(x), which, 0}, key);
  };
  const std::array<uint32_t, 4> radii = words(0);
  const std::array<uint32_t, 4> angles = words(1);
  return each_lane([&](int i) {
    const float uniform = static_cast<float>((radii[i / 2] >> 8) + 1) * 0x1p-24F;
    const float turn = static_cast<float>(angles[i / 2] >> 8) * 0x1p-24F - 0.5F;
    const float angle = 2 * std::numbers::pi_v<float> * turn;
    return std::sqrt(-2 * std::log(uniform)) * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
  });
}

/// The brightness commutes with the blur, so it is applied here.
struct WarpPatch {
  static constexpr bool kManyRegisters = true;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed, const PatchPart& part,
                                  const View& planes) {
    const PatchPlane plane = PatchPlane::of(packed, part, site.n);
    const PackedChannel& channel = plane.channel;
    if (!channel.has(PackedChannel::kCopy)) return;
    Pack value = each_lane([&](int i) {
      return PatchSource(packed, plane.patch, site.y, site.x, site.c + i).value(plane.c);
    });
    if (channel.noise > 0) {
      value = value + normal_pack(channel.noise_key, site.y * part.size[1] + site.x, site.c) *
                          channel.noise;
    }
    store<float>(planes, plane.row(planes, plane.copy_before(PackedChannel::kBlur), site.y, site.x),
                 site.c, value * channel.brightness);
  }
};

/// Along one axis, with the patch mirrored at its ends.
struct BlurPatch {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const int& axis, const View& planes) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(PackedChannel::kBlur)) return;
    const int from = 1 - axis % 2;
    const auto shifted = [&](int by) {
      const int64_t z = axis == 0 ? mirrored(site.y + by, part.size[0]) : site.y;
      const int64_t y = axis == 1 ? mirrored(site.x + by, part.size[1]) : site.x;
      if (axis < 2) return load<float>(planes, plane.row(planes, from, z, y), site.c);
      const float* const row = plane.voxels(planes, from, z, y);
      return each_lane([&](int i) { return row[mirrored(site.c + i + by, part.size[2])]; });
    };
    Pack sum = splat(0);
    for (int by = -PackedChannel::kBlurRadius; by <= PackedChannel::kBlurRadius; ++by) {
      const float tap = plane.channel.blur[axis][by < 0 ? -by : by];
      if (tap > 0) sum = sum + shifted(by) * tap;
    }
    store<float>(planes, plane.row(planes, 1 - from, site.y, site.x), site.c, sum);
  }
};

/// Shrinks by nearest neighbour and enlarges linearly, with no small volume between the two.
struct LowerResolution {
  static constexpr bool kManyRegisters = true;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const View& planes) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(PackedChannel::kLowResolution)) return;
    const auto between = [&](int axis, int64_t place) {
      const int64_t size = part.size[axis];
      const int64_t low = plane.channel.low_size[axis];
      const Between small = Between::of(place, low, size);
      return Between{nearest(small.first, size, low), nearest(small.second, size, low),
                     small.share};
    };
    const auto mix = [](const Between& ends, const auto& value) {
      return value(ends.first) * (1 - ends.share) + value(ends.second) * ends.share;
    };
    const Between slices = between(0, site.y);
    const Between rows = between(1, site.x);
    const Pack value = each_lane([&](int i) {
      const Between columns = between(2, std::min(site.c + i, part.size[2] - 1));
      return mix(slices, [&](int64_t z) {
        return mix(rows, [&](int64_t y) {
          return mix(columns, [&](int64_t x) { return plane.voxels(planes, 0, z, y)[x]; });
        });
      });
    });
    store<float>(planes, plane.row(planes, 1, site.y, site.x), site.c, value);
  }
};

/// Of some of a plane's voxels. A Sum cannot give the range, so these are joined in a tree of Maps.
struct alignas(16) VoxelSummary {
  /// Packs or summaries that a site joins. They lie a part count apart, so a warp's loads coalesce.
  static constexpr int kFanIn = 64;

  double sum;
  double squares;
  float min;
  float max;

  // Of a whole plane.
  UNET_HOST_DEVICE float mean(const PatchPart& part) const {
    return static_cast<float>(sum / static_cast<double>(voxels_in(part.size)));
  }
  UNET_HOST_DEVICE float deviation(const PatchPart& part) const {
    const auto count = static_cast<double>(voxels_in(part.size));
    return std::sqrt(static_cast<float>(std::max(squares - sum * sum / count, 0.0) / count));
  }
};

/// summaries: U8 [planes, 1, parts, sizeof(VoxelSummary)], and a site is one of them.
struct SummarizeVoxels {
  static constexpr int kWeight = VoxelSummary::kFanIn;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const PackedChannel::Step& step, const ConstView& planes,
                                  const View& summaries) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(step)) return;
    const int64_t first_row = plane.row(planes, plane.copy_before(step), 0, 0);
    const int64_t row_packs = planes.pitch / kPackSize;
    // Sums about one of the voxels lose little in fp32, however large the mean.
    const float pivot = planes.as<float>()[first_row * planes.pitch + site.x * kPackSize];
    Pack sum = splat(0);
    Pack squares = splat(0);
    Pack largest = splat(pivot);
    Pack negated = splat(-pivot);
    int64_t count = 0;
    for (int64_t pack = site.x; pack < part.size[0] * part.size[1] * row_packs;
         pack += summaries.shape.w) {
      const int64_t lanes = part.size[2] - pack % row_packs * kPackSize;
      const Pack value =
          first_lanes(load<float>(planes, first_row, pack * kPackSize), lanes, splat(pivot));
      const Pack offset = value - splat(pivot);
      sum = sum + offset;
      squares = squares + offset * offset;
      largest = max(largest, value);
      negated = max(negated, value * -1);
      count += lanes < kPackSize ? lanes : kPackSize;
    }
    const double offsets = lane_sum(sum);
    const double pivots = static_cast<double>(count) * pivot;
    summaries.as<VoxelSummary>()[site.pixel] = {pivots + offsets,
                                                lane_sum(squares) + (pivots + 2 * offsets) * pivot,
                                                -lane_max(negated), lane_max(largest)};
  }
};

struct JoinVoxelSummaries {
  static constexpr int kWeight = VoxelSummary::kFanIn;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const PackedChannel::Step& step, const ConstView& many,
                                  const View& fewer) {
    if (!PatchPlane::of(table, part, site.n).channel.has(step)) return;
    const VoxelSummary* const parts = many.as<VoxelSummary>() + site.n * many.shape.w;
    VoxelSummary total = parts[site.x];
    for (int64_t i = site.x + fewer.shape.w; i < many.shape.w; i += fewer.shape.w) {
      total = {total.sum + parts[i].sum, total.squares + parts[i].squares,
               std::min(total.min, parts[i].min), std::max(total.max, parts[i].max)};
    }
    fewer.as<VoxelSummary>()[site.pixel] = total;
  }
};

/// About the mean, and within the old range.
struct ChangeContrast {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const ConstView& summaries, const View& planes) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(PackedChannel::kContrast)) return;
    const VoxelSummary whole = summaries.as<VoxelSummary>()[site.n];
    const Pack mean = splat(whole.mean(part));
    plane.update(planes, PackedChannel::kContrast, site, [&](const Pack& value) {
      const Pack changed = (value - mean) * plane.channel.contrast + mean;
      return max(max(changed, splat(whole.min)) * -1, splat(-whole.max)) * -1;
    });
  }
};

inline constexpr float kLeastSpread = 1e-7F;  // What a flat patch's range or deviation counts as.

/// Leaves the range as 0 to 1, or as −1 to 0 if inverted, for RestoreMoments.
struct ApplyGamma {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const PackedChannel::Step& step, const ConstView& summaries,
                                  const View& planes) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(step)) return;
    const VoxelSummary whole = summaries.as<VoxelSummary>()[site.n];
    const bool inverted = step == PackedChannel::kInvertedGamma;
    const float gamma = inverted ? plane.channel.inverted_gamma : plane.channel.gamma;
    const float sign = inverted ? -1 : 1;
    const float scale = sign / std::fmax(whole.max - whole.min, kLeastSpread);
    plane.update(planes, step, site, [&](const Pack& value) {
      const Pack share = clipped((value - splat(inverted ? whole.max : whole.min)) * scale);
      return each_lane([&](int i) { return sign * std::pow(share[i], gamma); });
    });
  }
};

struct RestoreMoments {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& table, const PatchPart& part,
                                  const PackedChannel::Step& step, const ConstView& before,
                                  const ConstView& after, const View& planes) {
    const PatchPlane plane = PatchPlane::of(table, part, site.n);
    if (!plane.channel.has(step)) return;
    const VoxelSummary wanted = before.as<VoxelSummary>()[site.n];
    const VoxelSummary got = after.as<VoxelSummary>()[site.n];
    const float scale = wanted.deviation(part) / std::fmax(got.deviation(part), kLeastSpread);
    plane.update(planes, step, site, [&](const Pack& value) {
      return (value - splat(got.mean(part))) * scale + splat(wanted.mean(part));
    });
  }
};

// In these two a site is a voxel of the result.

/// A channel that has no steps comes straight from its source.
struct PatchImages {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed, const PatchPart& part,
                                  const ConstView& planes, const View& images) {
    const int64_t z = part.first_slice + site.y;
    const int64_t y = site.x / part.size[2];
    const int64_t x = site.x % part.size[2];
    const PackedPatch& patch = patch_at(packed, part, site.n);
    const PatchSource source(packed, patch, z, y, x);
    Pack result = splat(0);
    for (int64_t c = site.c; c < std::min(site.c + kPackSize, part.channels); ++c) {
      const PatchPlane plane{patch, c, channel_of(patch, c), site.n * part.channels + c};
      if (plane.channel.masked && source.label() == kOutsideLabel) continue;
      const float value =
          plane.channel.has(PackedChannel::kCopy)
              ? plane.voxels(planes, plane.copy_before(PackedChannel::kGamma), z, y)[x]
              : source.value(c);
      result = result + one_hot(c, site.c) * value;
    }
    store<T>(images, site, result);
  }
};

struct PatchLabels {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed, const PatchPart& part,
                                  const View& labels) {
    const PackedPatch& patch = patch_at(packed, part, site.n);
    const int label = PatchSource(packed, patch, part.first_slice + site.y, site.x / part.size[2],
                                  site.x % part.size[2])
                          .label();
    labels.as<uint8_t>()[site.pixel] = label == patch.ignored   ? kIgnoredLabel
                                       : label == kOutsideLabel ? 0
                                                                : label;
  }
};

}  // namespace unet::kernels::math
