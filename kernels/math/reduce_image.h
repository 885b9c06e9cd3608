#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/math/copy_samples.h"

namespace unet::kernels::math {

/// A source pixel under a reduced one, along one axis.
struct Tap {
  int32_t position;
  float weight;
};

/// The source pixels that a filter of some reach covers around one reduced pixel.
struct Footprint {
  double centre;
  double unit;  ///< In source pixels, one pixel of whichever of the two is coarser.
  Interval taps;

  /// Of pixel `d` of the `size` that span `window`. No tap lies outside `bounds`.
  static UNET_HOST_DEVICE Footprint of(int64_t d, Interval window, int64_t size, double reach,
                                       Interval bounds) {
    const double scale = static_cast<double>(window.size()) / static_cast<double>(size);
    const double unit = std::fmax(scale, 1.0);
    const double centre =
        static_cast<double>(window.first) + (static_cast<double>(d) + 0.5) * scale;
    const Interval taps{static_cast<int64_t>(std::floor(centre - reach * unit + 0.5)),
                        static_cast<int64_t>(std::floor(centre + reach * unit + 0.5))};
    return {centre, unit, taps.within(bounds)};
  }

  UNET_HOST_DEVICE double distance(int64_t at) const {
    return (static_cast<double>(at) + 0.5 - centre) / unit;
  }
};

struct ReducedAxis {
  int64_t image;  ///< Its length.
  Interval window;
  bool sorted;  ///< The taps go by their positions, which mirroring reverses.
};

/// A site is a reduced pixel along the axis, and fills its row of the table. Spare taps weigh 0.
struct ReduceTaps {
  static UNET_HOST_DEVICE void at(const Site& site, const ReducedAxis& axis, const View& table) {
    const Footprint under = Footprint::of(site.x, axis.window, table.shape.w, 1, axis.window);
    const auto weight = [&](int64_t at) { return 1 - std::fabs(under.distance(at)); };
    double total = 0;
    for (int64_t at = under.taps.first; at < under.taps.end; ++at) total += weight(at);

    Tap* const taps = table.as<Tap>() + site.x * table.pitch;
    for (int64_t i = 0; i < under.taps.size(); ++i) {
      const int64_t at = under.taps.first + i;
      const Tap tap{static_cast<int32_t>(mirrored(at, axis.image)),
                    static_cast<float>(weight(at) / total)};
      int64_t place = i;
      for (; axis.sorted && place > 0 && taps[place - 1].position > tap.position; --place)
        taps[place] = taps[place - 1];
      taps[place] = tap;
    }
    for (int64_t i = under.taps.size(); i < table.shape.c; ++i) taps[i] = {};
  }
};

/// A site is a whole reduced pixel. Down each column first and then across, four bands at a time.
struct ReduceImage {
  static constexpr bool kManyRegisters = true;

  static UNET_HOST_DEVICE void at(const Site& site, const ConstView& from, const SampleLayout& in,
                                  const int64_t& bands, const ConstView& rows,
                                  const ConstView& columns, const View& to,
                                  const SampleLayout& out) {
    const Tap* const down = rows.as<Tap>() + site.y * rows.pitch;
    const Tap* const across = columns.as<Tap>() + site.x * columns.pitch;
    const float white = out.type == Sample::kU8 ? 255 : 65535;
    for (int64_t first = 0; first < bands; first += 4) {
      std::array<float, 4> total{0.5F, 0.5F, 0.5F, 0.5F};
      for (const Tap* column = across; column < across + columns.shape.c; ++column) {
        if (column->weight == 0) continue;
        std::array<float, 4> sum{};
        for (const Tap* row = down; row < down + rows.shape.c; ++row) {
          const std::byte* const pixel =
              from.data + in.first + row->position * in.strides.h + column->position * in.strides.w;
          for (int i = 0; i < 4; ++i) {
            const std::byte* const sample = pixel + std::min(first + i, bands - 1) * in.strides.c;
            sum[i] = std::fma(row->weight, CopySamples::read(sample, in.type), sum[i]);
          }
        }
        for (int i = 0; i < 4; ++i) total[i] = std::fma(sum[i], column->weight, total[i]);
      }
      for (int i = 0; i < 4; ++i) {
        if (first + i >= bands) continue;
        CopySamples::write(to.data + out.offset(site) + (first + i) * out.strides.c, out.type,
                           std::floor(std::fmin(total[i], white)));
      }
    }
  }
};

}  // namespace unet::kernels::math
