#include "data/image/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include <limits>
#include "kernels/cpu/vectorized.h"
#include "kernels/math/cubic.h"
#include "kernels/math/reduce_image.h"

namespace unet::data {
namespace {

using kernels::math::Tap;

/// The source pixels under each reduced one. As in a resize of the central window alone, no
/// filter reaches over that window's edges.
std::vector<std::vector<Tap>> taps_of(const Canvas::Axis& axis, const Filter& filter) {
  const std::array<int64_t, 4> edges{std::min<int64_t>(axis.image - axis.length, 0), axis.start,
                                     axis.start + axis.length, std::max(axis.image, axis.length)};

  std::vector<std::vector<Tap>> all;
  all.reserve(axis.reduced_length());
  for (int64_t d = -axis.before; d < axis.size + axis.after; ++d) {
    const size_t piece = d < 0 ? 0 : d < axis.size ? 1 : 2;
    const auto under =
        kernels::math::Footprint::of(d, {axis.start, axis.start + axis.length}, axis.size,
                                     filter.reach, {edges[piece], edges[piece + 1]});
    const auto [first, last] = under.taps;
    const auto weight = [&](int64_t at) { return filter.weight(under.distance(at)); };
    double total = 0;
    for (int64_t at = first; at < last; ++at) total += weight(at);
    std::vector<Tap>& taps = all.emplace_back();
    for (int64_t at = first; at < last; ++at)
      taps.push_back(
          {static_cast<int32_t>(mirrored(at, axis.image)), static_cast<float>(weight(at) / total)});
  }
  return all;
}

/// Four bands at a time. `sums` has room for the last pixel's overhang.
template <class Level>
void reduce_row(const float* sums, const std::vector<std::vector<Tap>>& columns, int64_t bands,
                Level* out) {
  using Four __attribute__((vector_size(4 * sizeof(float)))) = float;
  for (const std::vector<Tap>& taps : columns) {
    for (int64_t band = 0; band < bands; band += 4) {
      Four total{0.5F, 0.5F, 0.5F, 0.5F};
      for (const Tap& tap : taps) {
        Four value;
        std::memcpy(&value, sums + tap.position * bands + band, sizeof value);
        total += value * tap.weight;
      }
      for (int64_t i = 0; i < std::min<int64_t>(bands - band, 4); ++i)
        *out++ =
            static_cast<Level>(std::clamp<float>(total[i], 0, std::numeric_limits<Level>::max()));
    }
  }
}

/// Down the columns first: that pass meets every source pixel, and is plain vector arithmetic.
template <class Level>
void reduce_as(RowReader& levels, const Canvas::Axis& rows, const Canvas::Axis& columns,
               const Filter& filter, Raster& result) {
  const int64_t bands = result.info.bands;
  const int64_t samples = columns.image * bands;
  const std::vector<std::vector<Tap>> across = taps_of(columns, filter);

  std::vector<std::vector<Tap>> feeds(
      rows.image);  // The reduced rows that each source row adds to.
  std::vector<size_t> missing;
  for (const std::vector<Tap>& taps : taps_of(rows, filter)) {
    for (const Tap& tap : taps)
      feeds[tap.position].push_back({static_cast<int32_t>(missing.size()), tap.weight});
    missing.push_back(taps.size());
  }

  std::vector<std::vector<float>> sums(missing.size());
  for (const std::vector<Tap>& fed : feeds) {
    const auto* row = reinterpret_cast<const Level*>(levels.next_row());
    for (const Tap& tap : fed) {
      sums[tap.position].resize(samples + 3);
      float* const sum = sums[tap.position].data();
      const bool complete = --missing[tap.position] == 0;
      kernels::cpu::vectorized([&, row, sum, samples, weight = tap.weight] {
        for (int64_t i = 0; i < samples; ++i) sum[i] += weight * row[i];
        if (complete)
          reduce_row(sum, across, bands, reinterpret_cast<Level*>(result.row(tap.position)));
      });
      if (complete) sums[tap.position] = std::vector<float>();
    }
  }
}

}  // namespace

Filter Filter::triangle() {
  return {1, [](double x) { return 1 - std::abs(x); }};
}

Filter Filter::bicubic() {
  return {2, [](double x) { return kernels::math::cubic(static_cast<float>(x)); }};
}

Filter Filter::gaussian(double deviation) {
  return {3 * deviation + 1,
          [deviation](double x) { return std::exp(-x * x / (2 * deviation * deviation)); }};
}

Raster resample(RowReader& levels, const Rect& window, Extent size, const Filter& filter) {
  const Extent image = levels.info().extent;
  return reduce(levels, {image.h, window.top, window.h, size.h, 0, 0},
                {image.w, window.left, window.w, size.w, 0, 0}, filter);
}

Raster reduce(RowReader& levels, const Canvas::Axis& rows, const Canvas::Axis& columns,
              const Filter& filter) {
  RasterInfo info = levels.info();
  info.extent = {rows.reduced_length(), columns.reduced_length()};
  Raster result{info};
  (info.sample == Sample::kU8 ? reduce_as<uint8_t> : reduce_as<uint16_t>)(levels, rows, columns,
                                                                          filter, result);
  return result;
}

}  // namespace unet::data
