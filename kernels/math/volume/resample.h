#pragma once

#include "kernels/math/pack.h"
#include "kernels/volume/resample.h"
#include "kernels/volume/taps.h"

namespace unet::kernels::math {

// One channel of a slab is [1, D, H, W] here, so a pack is eight voxels of a row.

/// Along the depth or the height. `slab` has the first slice of the input and of the output.
struct SplineDown {
  static constexpr int kWeight = 8;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& table,
                                  const bool& along_depth, const SlabStarts& slab, const View& y) {
    const SplineTaps& taps = table.as<SplineTaps>()[along_depth ? slab.out + site.y : site.x];
    const int64_t step = along_depth ? x.shape.w : 1;
    const int64_t first =
        along_depth ? x.pixel(0, taps.first - slab.in, site.x) : x.pixel(0, site.y, taps.first);
    Pack sum = splat(0);
    for (int k = 0; k < taps.count; ++k)
      sum = sum + load<float>(x, first + k * step, site.c) * taps.weights[k];
    store<float>(y, site, sum);
  }
};

/// Along the width, and then clipped to the range that the voxel's place along `range_axis` has.
struct SplineAcross {
  static constexpr int kWeight = 16;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& table,
                                  const ConstView& ranges, const int& range_axis,
                                  const SlabStarts& slab, const View& y) {
    const float* const row = x.as<float>() + site.pixel * x.pitch;
    store<float>(y, site, each_lane([&](int lane) {
                   const int64_t column = site.c + lane;
                   if (column >= y.shape.c) return 0.0F;
                   const SplineTaps& taps = table.as<SplineTaps>()[column];
                   float sum = 0;
                   for (int k = 0; k < taps.count; ++k)
                     sum += row[taps.first + k] * taps.weights[k];
                   const ValueRange range =
                       ranges.as<ValueRange>()[range_axis == 0   ? slab.out + site.y
                                               : range_axis == 1 ? site.x
                                                                 : column];
                   return std::min(std::max(sum, range.min), range.max);
                 }));
  }
};

/// Labels are [D, H, W, 1]. Of those at the eight corners, the heaviest wins, and of equals the
/// nearest.
struct ResampleLabels {
  static constexpr int kWeight = 8;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const ConstView& deep,
                                  const ConstView& down, const ConstView& across,
                                  const SlabStarts& slab, const View& y) {
    const LinearTap taps[] = {deep.as<LinearTap>()[slab.out + site.n], down.as<LinearTap>()[site.y],
                              across.as<LinearTap>()[site.x]};
    uint8_t labels[8];
    float weights[8];
    bool mixed = false;
    for (int corner = 0; corner < 8; ++corner) {
      int64_t place[3];
      weights[corner] = 1;
      for (int axis = 0; axis < 3; ++axis) {
        // Corner 0 is the nearest.
        const bool high = ((corner >> axis) & 1) != int{taps[axis].weight >= 0.5F};
        place[axis] = high ? taps[axis].high : taps[axis].low;
        weights[corner] *= high ? taps[axis].weight : 1 - taps[axis].weight;
      }
      labels[corner] = x.as<uint8_t>()[x.pixel(place[0] - slab.in, place[1], place[2])];
      mixed = mixed || labels[corner] != labels[0];
    }
    constexpr float kTie = 1e-6F;
    uint8_t best = labels[0];
    float heaviest = 0;
    for (const uint8_t label : labels) {
      if (!mixed) break;
      float total = 0;
      for (int other = 0; other < 8; ++other) total += labels[other] == label ? weights[other] : 0;
      if (total <= heaviest + kTie) continue;
      best = label;
      heaviest = total;
    }
    y.as<uint8_t>()[site.pixel] = best;
  }
};

}  // namespace unet::kernels::math
