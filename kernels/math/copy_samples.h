#pragma once

#include <cmath>
#include "kernels/copy_samples.h"
#include "kernels/math/pack.h"

namespace unet::kernels::math {

/// Where samples lie in a view of bytes.
struct SampleLayout {
  Sample type;
  int64_t first;
  Shape strides;

  /// In their span().
  static SampleLayout of(const Samples& samples) {
    return {samples.type, samples.data - samples.span().data, samples.strides};
  }

  UNET_HOST_DEVICE int64_t offset(const Site& site) const {
    return first + site.n * strides.n + site.y * strides.h + site.x * strides.w;
  }
};

/// A site is a whole pixel.
struct CopySamples {
  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& from, const SampleLayout& in,
                                  const Shape& shape, const float& factor, const View& to,
                                  const SampleLayout& out) {
    const std::byte* source = from.data + in.offset(site);
    std::byte* target = to.data + out.offset(site);
    for (int64_t c = 0; c < shape.c; ++c)
      write(target + c * out.strides.c, out.type,
            factor * read(source + c * in.strides.c, in.type));
  }

  /// Floats, a band at a time: planes a power of two apart would evict each other from the cache.
  static bool whole_row(const Site& first, const ConstView& from, const SampleLayout in,
                        const Shape shape, const float factor, const View& to,
                        const SampleLayout out) {
    if (in.type != Sample::kF32 || out.type != Sample::kF32) return false;
    for (int64_t c = 0; c < shape.c; ++c) {
      const std::byte* source = from.data + in.offset(first) + c * in.strides.c;
      std::byte* target = to.data + out.offset(first) + c * out.strides.c;
      for (int64_t x = 0; x < shape.w; ++x, source += in.strides.w, target += out.strides.w)
        write(target, Sample::kF32, factor * read(source, Sample::kF32));
    }
    return true;
  }

  static UNET_HOST_DEVICE float read(const std::byte* sample, Sample type) {
    if (type == Sample::kF32) return *reinterpret_cast<const float*>(sample);
    if (type == Sample::kU16) return *reinterpret_cast<const uint16_t*>(sample);
    return static_cast<uint8_t>(*sample);
  }

  static UNET_HOST_DEVICE void write(std::byte* sample, Sample type, float value) {
    if (type == Sample::kF32) {
      *reinterpret_cast<float*>(sample) = value;
    } else if (type == Sample::kU16) {
      *reinterpret_cast<uint16_t*>(sample) = static_cast<uint16_t>(std::rint(value));
    } else {
      *reinterpret_cast<uint8_t*>(sample) = static_cast<uint8_t>(std::rint(value));
    }
  }
};

struct PutItem {
  static UNET_HOST_DEVICE void at(const Site& /*site*/, const PackedItem& item, const View& entry) {
    *entry.as<PackedItem>() = item;
  }
};

}  // namespace unet::kernels::math
