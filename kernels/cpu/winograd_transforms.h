// The transforms of F(4×4, 3×3) at the points 0, ±1, ±2 and ∞ (Lavin and Gray, 2016):
//   y = Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A,   and so   dw = Gᵀ [(A dy Aᵀ) ⊙ (Bᵀ x B)] G.
// Vectors run along the channels, so none of them shuffles.
#pragma once

#include <cstdint>

#include "core/view.h"
#include "kernels/bias.h"
#include "kernels/cpu/filter.h"
#include "kernels/cpu/gemm.h"
#include "kernels/window.h"

namespace unet::kernels::cpu {

inline constexpr int64_t kTileSize = 4;
inline constexpr int64_t kPlanes = 36;

// Sets of planes, as a Batch takes them. Doubling by nearest neighbours multiplies a row by 1 + z,
// so a doubled map is zero at the point −1: in the third row and column of the planes.
inline constexpr uint64_t kAllPlanes = (uint64_t{1} << kPlanes) - 1;
inline constexpr uint64_t kDoubledPlanes = 0b111011'111011'111011'000000'111011'111011;

/// What a pass reads: the channels of `half`, doubled in size, and then those of `full`. Either may
/// be absent. With a `half`, the padding is 1.
struct Source {
  ConstView full;
  ConstView half;

  int64_t split() const { return half.shape.c; }
  int64_t channels() const { return split() + full.shape.c; }
  /// They must lie in one of the two.
  Source part(Range channels) const {
    if (channels.first < split()) return {.half = half.channels(channels.first, channels.count)};
    return {full.channels(channels.first - split(), channels.count)};
  }
};

/// Where a pass writes. Its first `split` channels are summed over 2×2 pixels into `half`, which is
/// the gradient of doubling. What belongs into an absent view is dropped.
struct Target {
  Shape shape;
  View full;
  Epilogue epilogue;  ///< Of `full`.
  int64_t split = 0;
  GradView half;
};

/// The output cut into tiles, numbered row by row through the batch.
struct Tiling {
  int64_t images;
  int64_t down;
  int64_t across;
  Padding padding;  ///< Of the input.
  /// They are numbered through the images first instead, and a Range stays in one place.
  bool through_images = false;

  static Tiling of(const Shape& output, const Padding& padding) {
    return {output.n, ceil_div(output.h, kTileSize), ceil_div(output.w, kTileSize), padding};
  }
  int64_t count() const { return images * down * across; }
};

/// The floats from one transformed tile to the next. Short rows do not crowd the cache's sets.
constexpr int64_t tile_row(int64_t channels) {
  return channels <= 64 ? round_up(channels, 16) : spread(channels);
}

/// 36 matrices, one for each position of a transformed tile.
struct Planes {
  float* data;
  int64_t plane;  ///< Floats from one matrix to the next.
  int64_t row;

  static Planes layout(int64_t rows, int64_t row) { return {nullptr, spread(rows * row), row}; }
  int64_t floats() const { return kPlanes * plane; }
  Planes at(float* memory) const { return {memory, plane, row}; }
  Planes from_row(int64_t first) const { return at(data + first * row); }
};

/// Bᵀ x B: a row for each tile, filled to a whole number of vectors. Of the doubled channels, it
/// writes only kDoubledPlanes.
void transform_input(const Tiling& tiling, const Source& x, Range tiles, const Planes& out);

/// A dy Aᵀ, likewise.
void transform_output_grad(const Tiling& tiling, const ConstView& dy, Range tiles,
                           const Planes& out);

/// G w Gᵀ, of nine packed taps of `floats` each, one after the other.
void transform_taps(const float* taps, int64_t floats, const Planes& out);

/// Aᵀ sums A and then the epilogue, for one panel of y's channels. For those before the split, it
/// reads only kDoubledPlanes.
void transform_output(const Tiling& tiling, const Planes& sums, Range tiles, int64_t first_channel,
                      const Target& y);

/// Gᵀ sums G, for some of dw's rows and one panel of its channels.
void transform_filter_grad(const Planes& sums, Range rows, int64_t first_channel,
                           const GradView& dw);

// Volumes take the same transforms along their depth too, within each plane. Six matrices then
// stand for a column of slices, one for each point, and have a row for each tile of its slices.

inline constexpr int64_t kPoints = 6;

enum class Operand : uint8_t { kInput, kOutput, kFilter };

/// Some rows of a column that has one for each slice, or for each tap along the depth.
struct ColumnRows {
  float* data;  ///< The first of those that are present.
  int64_t row;
  int64_t floats;    ///< Of each, in whole vectors.
  Interval present;  ///< Counted from where the first tile begins. The others are zeros.
};

/// Bᵀ x, A dy or G w, for the first `tiles` of a column.
void to_points(Operand operand, const ColumnRows& column, int64_t tiles, const Planes& points);

/// Aᵀ sums, or Gᵀ sums with three rows for each row of the points.
void from_points(Operand operand, const Planes& points, const ColumnRows& column, bool add = false);

}  // namespace unet::kernels::cpu
