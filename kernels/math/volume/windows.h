#pragma once

#include <limits>

#include "kernels/math/pack.h"
#include "kernels/volume/taps.h"
#include "kernels/volume/windows.h"

namespace unet::kernels::math {

/// The voxel of its window that a site is the mirror image of.
UNET_HOST_DEVICE int64_t mirrored_voxel(const Site& site, const Shape& shape,
                                        const Mirror& mirror) {
  const int64_t z = site.n % mirror.depth;
  return ((mirror.axes[0] ? mirror.depth - 1 - z : z) * shape.h +
          (mirror.axes[1] ? shape.h - 1 - site.y : site.y)) *
             shape.w +
         (mirror.axes[2] ? shape.w - 1 - site.x : site.x);
}

struct LoadWindows {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& planes, const Mirror& mirror,
                                  const View& windows) {
    const Shape& shape = windows.shape;
    const int64_t plane = mirror.depth * shape.h * shape.w;
    const float* const first = planes.as<float>() + site.n / mirror.depth * shape.c * plane +
                               mirrored_voxel(site, shape, mirror);
    store<T>(windows, site, each_lane([&](int i) {
               return site.c + i < shape.c ? first[(site.c + i) * plane] : 0.0F;
             }));
  }
};

struct AddMirrored {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& x, const Mirror& mirror,
                                  const float& factor, const GradView& y) {
    const int64_t window = x.pixel(site.n - site.n % mirror.depth, 0, 0);
    store_grad<float>(y, site,
                      load<T>(x, window + mirrored_voxel(site, x.shape, mirror), site.c) * factor);
  }
};

struct BlendWindow {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& logits,
                                  const ConstView& weights, const WindowPlace& place,
                                  const UpdateView& ring) {
    const int64_t row = place.corner[1] + site.y;
    if (row < 0 || row >= ring.shape.h) return;
    const float* const table = weights.as<float>();
    const float weight = table[place.weights[0] + site.n] * table[place.weights[1] + site.y] *
                         table[place.weights[2] + site.x];
    // The corner lies in the ring already, so a subtraction wraps.
    const int64_t z = place.corner[0] + site.n;
    const int64_t voxel =
        ring.pixel(z < ring.shape.n ? z : z - ring.shape.n, row, place.corner[2] + site.x);
    store<float>(ring, voxel, site.c,
                 load<float>(ring, voxel, site.c) + load<T>(logits, site) * weight);
  }
};

UNET_HOST_DEVICE Pack between(const Pack& low, const Pack& high, float weight) {
  return low + (high - low) * weight;
}

struct InterpolateRows {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& ring, const ConstView& deep,
                                  const int64_t& first_slice, const ConstView& down,
                                  const View& rows) {
    const LinearTap z = deep.as<LinearTap>()[first_slice + site.n];
    const LinearTap y = down.as<LinearTap>()[site.y];
    const auto in_slice = [&](int32_t slice) {
      const int64_t slot = slice % static_cast<int32_t>(ring.shape.n);
      return between(load<float>(ring, ring.pixel(slot, y.low, site.x), site.c),
                     load<float>(ring, ring.pixel(slot, y.high, site.x), site.c), y.weight);
    };
    store<float>(rows, site, between(in_slice(z.low), in_slice(z.high), z.weight));
  }
};

struct ChooseLabels {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& rows, const ConstView& across,
                                  const ConstView& paint_order, const View& labels) {
    const LinearTap x = across.as<LinearTap>()[site.x];
    const int64_t row = rows.pixel(site.n, site.y, 0);
    const int64_t classes = rows.shape.c;
    const auto logits = [&](int64_t c) {
      return between(load<float>(rows, row + x.low, c), load<float>(rows, row + x.high, c),
                     x.weight);
    };
    labels.as<uint8_t>()[site.pixel] =
        paint_order ? last_painted(logits, classes, paint_order) : largest(logits, classes);
  }

  template <class Logits>
  static UNET_HOST_DEVICE uint8_t last_painted(const Logits& logits, int64_t classes,
                                               const ConstView& paint_order) {
    uint8_t label = 0;
    for (int64_t c = 0; c < classes; c += kPackSize) {
      const Pack some = logits(c);
      for (int i = 0; i < kPackSize; ++i) {
        if (some[i] > 0) label = paint_order.as<uint8_t>()[c + i];  // Padding is 0.
      }
    }
    return label;
  }

  /// Each lane keeps its best class. Of equals, the first wins.
  template <class Logits>
  static UNET_HOST_DEVICE uint8_t largest(const Logits& logits, int64_t classes) {
    const Pack lowest = splat(std::numeric_limits<float>::lowest());
    Pack best = copy_of(lowest);
    Pack first = splat(0);
    for (int64_t c = 0; c < classes; c += kPackSize) {
      const Pack some = first_lanes(logits(c), classes - c, lowest);
      first = lanewise([](const auto& v, const auto& b, const auto& own,
                          const auto& old) { return v > b ? own : old; },
                       some, best, splat(static_cast<float>(c)), first);
      best = max(some, best);
    }
    // Counted down from above the last, so that the largest is the first, and 0 is none.
    const Pack rank = splat(256) - first - lane_numbers();
    return static_cast<uint8_t>(
        256 - static_cast<int>(lane_max(where_equal(best, splat(lane_max(best)), rank))));
  }
};

}  // namespace unet::kernels::math
