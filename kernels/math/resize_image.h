#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/image/labels.h"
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

  /// The weighted mean of sample(position), four bands at once, rounded to whole levels.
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

/// `level` goes from 0 to 1.
UNET_HOST_DEVICE Pack normalized(const Pack& level, const ConstView& normalization,
                                 const Site& site) {
  if (!normalization) return level;
  return (level - load_row(normalization, site, 0)) / load_row(normalization, site, 1);
}

/// The site's image and row, counted in the whole batch.
UNET_HOST_DEVICE Site in_batch(Site site, const BatchPart& part) {
  site.n += part.first_item;
  site.y += part.top;
  return site;
}

/// Both passes run in registers. That reads each source pixel four times, from cache, and spares an
/// intermediate image whose size would differ from item to item.
struct ResizeImages {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const ConstView& normalization, const View& y) {
    const Pack level =
        level_at(in_batch(site, part), packed, y.shape.with_extent(part.whole(y.shape)));
    store<T>(y, site, first_lanes(normalized(level, normalization, site), y.shape.c - site.c));
  }

  /// RGB that has the right size. Finding the pixel takes `at` longer than converting it does.
  static bool whole_row(const Site& first, const BatchPart& part, const ConstView& packed,
                        const ConstView& normalization, const View& y) {
    const PackedItem item = packed.as<PackedItem>()[part.first_item + first.n];
    const Rect window = item.window;
    if (y.shape.c != 3 || item.wide || window.extent() != part.whole(y.shape) ||
        window.within(item.extent) != window)
      return false;
    const uint8_t* pixel = packed.as<uint8_t>() + item.image +
                           ((window.top + part.top + first.y) * item.extent.w + window.left) * 3;
    const Pack offset = first_lanes(normalized(splat(0), normalization, first), 3);
    const Pack gain =
        (first_lanes(normalized(splat(1), normalization, first), 3) - offset) * (1.0F / 255);
    Pack* result = y.as<Pack>() + first.pixel;
    for (int64_t x = 0; x < window.w; ++x, pixel += 3)
      result[x] = each_lane([&](int i) { return pixel[std::min(i, 2)]; }) * gain + offset;
    return true;
  }

  static UNET_HOST_DEVICE Pack level_at(const Site& site, const ConstView& packed,
                                        const Shape& out) {
    const PackedItem& item = packed.as<PackedItem>()[site.n];
    return item.wide ? resized<uint16_t>(site, packed, item, out)
                     : resized<uint8_t>(site, packed, item, out);
  }

  template <class Level>
  static UNET_HOST_DEVICE Pack resized(const Site& site, const ConstView& packed,
                                       const PackedItem& item, const Shape& out) {
    const Level* levels = reinterpret_cast<const Level*>(packed.data + item.image);
    const Rect window = item.window;
    const Extent in = item.extent;

    const auto pixel_at = [&](int64_t row, int64_t column) {
      return levels +
             (mirrored(window.top + row, in.h) * in.w + mirrored(window.left + column, in.w)) *
                 out.c;
    };
    constexpr float kUnit = 1.0F / std::numeric_limits<Level>::max();

    // Tiles, and all that the host has reduced, have the right size already.
    if (window.h == out.h && window.w == out.w) {
      const Level* pixel = pixel_at(site.y, site.x) + site.c;
      return each_lane([&](int64_t i) { return pixel[std::min(i, out.c - site.c - 1)]; }) * kUnit;
    }

    const auto four_bands = [&](int64_t first) -> std::array<float, 4> {
      if (first >= out.c) return {};
      const auto fetch = [&](int64_t row, int64_t column) {
        const Level* pixel = pixel_at(row, column);
        std::array<float, 4> value{};
        for (int i = 0; i < 4; ++i) value[i] = pixel[std::min(first + i, out.c - 1)];
        return value;
      };
      const Triangle columns = Triangle::of(site.x, window.w, out.w);
      return Triangle::of(site.y, window.h, out.h).filter([&](int64_t row) {
        return columns.filter([&](int64_t column) { return fetch(row, column); });
      });
    };
    const std::array<float, 4> low = four_bands(site.c);
    const std::array<float, 4> high = four_bands(site.c + 4);
    return pack_of(low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]) * kUnit;
  }
};

/// One row of an item's labels, at the size `out`; or of one of the planes that follow them.
class MaskRow {
 public:
  UNET_HOST_DEVICE MaskRow(const ConstView& packed, int64_t n, int64_t y, Extent out,
                           int64_t plane = 0)
      : y_(y), width_(out.w) {
    const PackedItem& item = packed.as<PackedItem>()[n];
    window_ = item.window;
    scored_ = item.scored;
    in_width_ = item.extent.w;
    if (item.mask == 0) return;
    row_ = packed.as<uint8_t>() + item.mask + plane * item.extent.pixels() +
           mirrored(window_.top + source(y, window_.h, out.h), item.extent.h) * in_width_;
  }

  UNET_HOST_DEVICE uint8_t operator[](int64_t x) const {
    if (!scored_.contains(y_, x)) return kIgnoredLabel;
    return row_ != nullptr ? row_[mirrored(window_.left + source(x, window_.w, width_), in_width_)]
                           : 0;
  }

 private:
  static UNET_HOST_DEVICE int64_t source(int64_t d, int64_t from, int64_t to) {
    return from == to ? d : nearest(d, from, to);
  }

  const uint8_t* row_ = nullptr;
  Rect window_, scored_;
  int64_t y_, width_, in_width_;
};

/// A site's pixel is a row of the labels, and its pack is a run of their columns.
struct ResizeMasks {
  static constexpr bool kManyRegisters = true;

  static UNET_HOST_DEVICE void at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const View& labels) {
    const int64_t width = labels.shape.w;
    const MaskRow row(packed, part.first_item + site.n, part.top + site.y,
                      part.whole(labels.shape));
    uint8_t* result = labels.as<uint8_t>() + site.pixel * width;
    for (int64_t x = site.c; x < std::min(site.c + kPackSize, width); ++x) result[x] = row[x];
  }
};

}  // namespace unet::kernels::math
