#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/math/pack.h"
#include "kernels/resize_image.h"

namespace unet::kernels::math {

/// The triangle over one destination pixel. Distances are exact integers, in units of 1 / (2 · out)
/// source pixels, so the weights need no table and lose nothing in a wide image.
struct Triangle {
  int64_t first;  ///< Source positions [first, last) lie under it.
  int64_t last;
  float first_distance;
  float step;
  float radius;

  static UNET_HOST_DEVICE Triangle of(int64_t d, int64_t in, int64_t out) {
    const int64_t centre = (2 * d + 1) * in;
    const int64_t radius = 2 * std::max(in, out);
    const int64_t first = std::max<int64_t>(centre - radius + out, 0) / (2 * out);
    const int64_t last = std::min(ceil_div(centre + radius - out, 2 * out), in);
    return {first, last, static_cast<float>((2 * first + 1) * out - centre),
            static_cast<float>(2 * out), static_cast<float>(radius)};
  }

  /// The weighted mean of sample(position), four bands at once, rounded to whole grey levels.
  template <class Sample>
  UNET_HOST_DEVICE std::array<float, 4> filter(const Sample& sample) const {
    std::array<float, 4> sum{};
    float total = 0;
    float distance = first_distance;
    for (int64_t position = first; position < last; ++position, distance += step) {
      const float weight = radius - std::fabs(distance);
      const std::array<float, 4> value = sample(position);
      for (int i = 0; i < 4; ++i) sum[i] += weight * value[i];
      total += weight;
    }
    for (int i = 0; i < 4; ++i) sum[i] = std::floor(sum[i] / total + 0.5F);
    return sum;
  }
};

/// Both passes run in registers. That reads each source pixel four times, from cache, and spares an
/// intermediate image whose size would differ from item to item.
struct ResizeImages {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed,
                                  const ConstView& normalization, const View& y) {
    const PackedItem::Part item = packed.as<PackedItem>()[site.n].image;
    const int64_t bands = y.shape.c;
    const Triangle rows = Triangle::of(site.y, item.extent.h, y.shape.h);
    const Triangle columns = Triangle::of(site.x, item.extent.w, y.shape.w);

    const auto four_bands = [&](int64_t first) -> std::array<float, 4> {
      if (first >= bands) return {};
      return rows.filter([&](int64_t row) {
        const uint8_t* line = packed.as<uint8_t>() + item.offset + row * item.extent.w * bands;
        return columns.filter([&](int64_t column) {
          std::array<float, 4> value{};
          for (int i = 0; i < 4; ++i)
            value[i] = line[column * bands + std::min(first + i, bands - 1)];
          return value;
        });
      });
    };
    const std::array<float, 4> low = four_bands(site.c);
    const std::array<float, 4> high = four_bands(site.c + 4);
    const Pack level = pack_of(low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]);

    const Pack centred = level / splat(255) - load_row(normalization, site, 0);
    store<T>(y, site, first_lanes(centred / load_row(normalization, site, 1), bands - site.c));
  }
};

struct ResizeMasks {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& packed, const View& labels) {
    const PackedItem::Part item = packed.as<PackedItem>()[site.n].mask;
    const int64_t row = (2 * site.y + 1) * item.extent.h / (2 * labels.shape.h);
    const int64_t column = (2 * site.x + 1) * item.extent.w / (2 * labels.shape.w);
    labels.as<uint8_t>()[site.pixel] =
        packed.as<uint8_t>()[item.offset + row * item.extent.w + column];
  }
};

}  // namespace unet::kernels::math
