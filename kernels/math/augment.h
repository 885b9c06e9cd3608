#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/math/resize_image.h"
#include "kernels/math/upscale.h"

namespace unet::kernels::math {

/// Where a pixel of the result comes from.
struct Origin {
  float down;
  float across;

  static UNET_HOST_DEVICE Origin of(const Site& site, const Augmentation& change, Extent image) {
    const auto mapped = [&](size_t row) {
      return change.map[3 * row] * static_cast<float>(site.x) +
             change.map[3 * row + 1] * static_cast<float>(site.y) + change.map[3 * row + 2];
    };
    return {folded(mapped(1) / mapped(2), image.h), folded(mapped(0) / mapped(2), image.w)};
  }

  /// mirrored() between pixels. Even the horizon of a perspective, where the position is not
  /// finite, lands inside.
  static UNET_HOST_DEVICE float folded(float position, int64_t length) {
    const auto last = static_cast<float>(length - 1);
    if (position >= 0 && position <= last) return position;
    return std::fmax(last - std::fabs(std::fmod(std::fabs(position), 2 * last) - last), 0.0F);
  }
};

// The two ways to get a level before augmentation. The site's image is counted as `levels` has it.

struct StoredLevels {
  static UNET_HOST_DEVICE Pack at(const Site& site, const BatchPart& /*part*/,
                                  const ConstView& /*packed*/, const ConstView& levels,
                                  const Shape& /*whole*/) {
    return load<float>(levels, levels.pixel(site.n, site.y, site.x), site.c);
  }
};

struct MadeLevels {
  static UNET_HOST_DEVICE Pack at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const ConstView& levels, const Shape& whole) {
    return levels ? Upscale::level_at(site, levels, whole.w / levels.shape.w)
                  : ResizeImages::level_at(in_batch(site, {part.first_item}), packed, whole);
  }
};

struct AugmentMasks {
  static UNET_HOST_DEVICE void at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const View& labels) {
    const Site place = in_batch(site, part);
    const Extent whole = part.whole(labels.shape);
    const auto [down, across] =
        Origin::of(place, packed.as<PackedItem>()[place.n].augmentation, whole);
    const MaskRow row(packed, place.n, static_cast<int64_t>(std::rint(down)), whole);
    labels.as<uint8_t>()[site.pixel] = row[static_cast<int64_t>(std::rint(across))];
  }
};

struct GatherClassBits {
  static constexpr bool kManyRegisters = true;

  static UNET_HOST_DEVICE void at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const View& bits) {
    const Site place = in_batch(site, part);
    const Extent whole = part.whole(bits.shape);
    const auto [down, across] =
        Origin::of(place, packed.as<PackedItem>()[place.n].augmentation, whole);
    for (int64_t byte = 0; byte < bits.shape.c; ++byte) {
      const MaskRow row(packed, place.n, static_cast<int64_t>(std::rint(down)), whole, 1 + byte);
      bits.as<uint8_t>()[site.pixel * bits.pitch + byte] =
          row[static_cast<int64_t>(std::rint(across))];
    }
  }
};

template <class Levels>
struct Augment {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const BatchPart& part, const ConstView& packed,
                                  const ConstView& levels, const ConstView& normalization,
                                  const View& y) {
    const Augmentation& change = packed.as<PackedItem>()[part.first_item + site.n].augmentation;
    const Shape whole = y.shape.with_extent(part.whole(y.shape));
    const Origin origin = Origin::of(in_batch(site, part), change, whole.extent());
    const auto top = static_cast<int64_t>(origin.down);
    const auto left = static_cast<int64_t>(origin.across);
    Pack corners[4];
    for (int i = 0; i < 4; ++i) {
      const Site corner{.c = site.c,
                        .n = site.n,
                        .y = std::min(top + i / 2, whole.h - 1),
                        .x = std::min(left + i % 2, whole.w - 1)};
      corners[i] = Levels::at(corner, part, packed, levels, whole);
    }
    const auto between = [](const Pack& a, const Pack& b, float share) {
      return a + (b - a) * share;
    };
    const float across = origin.across - static_cast<float>(left);
    Pack level =
        between(between(corners[0], corners[1], across), between(corners[2], corners[3], across),
                origin.down - static_cast<float>(top));
    const int64_t bands = y.shape.c - site.c;
    if (change.brightness != 0 || change.contrast != 1) {
      level = each_lane([&](int i) { return i < bands ? lit(level[i], change) : 0.0F; });
    }
    store<T>(y, site, first_lanes(normalized(level, normalization, site), bands));
  }

  static UNET_HOST_DEVICE float lit(float level, const Augmentation& change) {
    const float inside = std::fmin(std::fmax(level, 1e-7F), 1 - 1e-7F);
    const float logit = (std::log(inside / (1 - inside)) + change.brightness) * change.contrast;
    return 1 / (1 + std::exp(-logit));
  }
};

}  // namespace unet::kernels::math
