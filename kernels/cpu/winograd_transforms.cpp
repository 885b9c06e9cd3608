#include "kernels/cpu/winograd_transforms.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/winograd_transforms.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace unet::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using V = hn::Vec<Tag>;

constexpr int64_t kLanes = hn::MaxLanes(Tag());

/// a · x + y.
HWY_INLINE V axpy(float a, V x, V y) { return hn::MulAdd(hn::Set(Tag(), a), x, y); }
HWY_INLINE V times(float a, V x) { return hn::Mul(hn::Set(Tag(), a), x); }

/// Access to a tensor's channels. They come in eights, so a vector of sixteen may be half outside.
class Channels {
 public:
  HWY_INLINE explicit Channels(int64_t left) : mask_(hn::FirstN(Tag(), std::min(left, kLanes))) {}

  HWY_INLINE V load(const float* from) const {
    if constexpr (kLanes > kPackSize) return hn::MaskedLoad(mask_, Tag(), from);
    return hn::LoadU(Tag(), from);
  }
  HWY_INLINE void store(V value, float* to) const {
    if constexpr (kLanes > kPackSize) return hn::BlendedStore(value, mask_, Tag(), to);
    hn::StoreU(value, Tag(), to);
  }

 private:
  hn::Mask<Tag> mask_;
};

struct TimesBt {
  static constexpr int kIn = 6, kOut = 6;
  static HWY_INLINE void apply(const V* d, V* t) {
    const V even = axpy(-4, d[2], d[4]);
    const V odd = axpy(-4, d[1], d[3]);
    const V even2 = d[4] - d[2];
    const V odd2 = d[3] - d[1];
    t[0] = axpy(4, d[0], axpy(-5, d[2], d[4]));
    t[1] = even + odd;
    t[2] = even - odd;
    t[3] = axpy(2, odd2, even2);
    t[4] = axpy(-2, odd2, even2);
    t[5] = axpy(4, d[1], axpy(-5, d[3], d[5]));
  }
};

/// Bᵀ after doubling, which makes a b b c c d of a b c d. Its row of zeros is left out.
struct TimesBtDoubled {
  static constexpr int kIn = 4, kOut = 5;
  static HWY_INLINE void apply(const V* d, V* t) {
    const V fall = d[1] - d[2];
    t[0] = axpy(4, d[0], axpy(-5, d[1], d[2]));
    t[1] = axpy(-8, d[1], d[2] + d[2]);
    t[2] = times(-3, fall);
    t[3] = fall;
    t[4] = axpy(4, d[1], axpy(-5, d[2], d[3]));
  }
};

struct TimesG {
  static constexpr int kIn = 3, kOut = 6;
  static HWY_INLINE void apply(const V* g, V* t) {
    const V ends = times(-1.0F / 6, g[0] + g[2]);
    const V ends2 = axpy(1.0F / 24, g[0], times(1.0F / 6, g[2]));
    t[0] = times(0.25F, g[0]);
    t[1] = axpy(-1.0F / 6, g[1], ends);
    t[2] = axpy(1.0F / 6, g[1], ends);
    t[3] = axpy(1.0F / 12, g[1], ends2);
    t[4] = axpy(-1.0F / 12, g[1], ends2);
    t[5] = g[2];
  }
};

struct TimesGt {
  static constexpr int kIn = 6, kOut = 3;
  static HWY_INLINE void apply(const V* u, V* t) {
    const V ones = times(-1.0F / 6, u[1] + u[2]);
    const V twos = u[3] + u[4];
    t[0] = axpy(0.25F, u[0], axpy(1.0F / 24, twos, ones));
    t[1] = axpy(1.0F / 6, u[2] - u[1], times(1.0F / 12, u[3] - u[4]));
    t[2] = axpy(1.0F / 6, twos, ones) + u[5];
  }
};

struct TimesA {
  static constexpr int kIn = 4, kOut = 6;
  static HWY_INLINE void apply(const V* y, V* t) {
    const V even = y[0] + y[2];
    const V odd = y[1] + y[3];
    const V even2 = axpy(4, y[2], y[0]);
    const V odd2 = axpy(4, y[3], y[1]);
    t[0] = y[0];
    t[1] = even + odd;
    t[2] = even - odd;
    t[3] = axpy(2, odd2, even2);
    t[4] = axpy(-2, odd2, even2);
    t[5] = y[3];
  }
};

struct TimesAt {
  static constexpr int kIn = 6, kOut = 4;
  static HWY_INLINE void apply(const V* m, V* t) {
    const V even = m[1] + m[2];
    const V odd = m[1] - m[2];
    const V even2 = m[3] + m[4];
    const V odd2 = m[3] - m[4];
    t[0] = m[0] + even + even2;
    t[1] = axpy(2, odd2, odd);
    t[2] = axpy(4, even2, even);
    t[3] = axpy(8, odd2, odd) + m[5];
  }
};

/// Aᵀ, and then the sums of its two pairs. Its column of zeros is left out.
struct TimesAtHalved {
  static constexpr int kIn = 5, kOut = 2;
  static HWY_INLINE void apply(const V* m, V* t) {
    const V twos = axpy(3, m[2], hn::Neg(m[3]));
    t[0] = axpy(2, m[1], m[0] + twos);
    t[1] = axpy(4, twos, axpy(2, m[1], m[4]));
  }
};

/// Where a square of vectors lies, in floats.
struct Square {
  int64_t corner, down, across;

  /// One vector in each plane. A square of five has those of kDoubledPlanes.
  static HWY_INLINE Square in_planes(const Planes& planes, int64_t row, int64_t column) {
    return {row * planes.row + column, 6 * planes.plane, planes.plane};
  }
};

/// Moves on from the `index`th place along a side. Unless the sum is hidden from GCC, it works out
/// all 72 addresses of a transform ahead, and then fetches each from the stack.
template <int kSide>
HWY_INLINE void advance(int64_t& offset, int index, int64_t step) {
  offset += kSide == 5 && index == 1 ? 2 * step : step;
  asm("" : "+r"(offset));
}

/// Applies a matrix down the columns of a square and then along its rows. `load` and `store` take a
/// row, a column and its offset.
template <class Matrix, class Load, class Store>
HWY_INLINE void transform(Square from, Square to, const Load& load, const Store& store) {
  constexpr int kIn = Matrix::kIn;
  constexpr int kOut = Matrix::kOut;
  V half[kOut][kIn];
  V in[kIn];
  V out[kOut];
#pragma GCC unroll 6
  for (int j = 0; j < kIn; advance<kIn>(from.corner, j++, from.across)) {
    int64_t at = from.corner;
#pragma GCC unroll 6
    for (int i = 0; i < kIn; advance<kIn>(at, i++, from.down)) in[i] = load(i, j, at);
    Matrix::apply(in, out);
#pragma GCC unroll 6
    for (int i = 0; i < kOut; ++i) half[i][j] = out[i];
  }
#pragma GCC unroll 6
  for (int i = 0; i < kOut; advance<kOut>(to.corner, i++, to.down)) {
    Matrix::apply(half[i], out);
    int64_t at = to.corner;
#pragma GCC unroll 6
    for (int j = 0; j < kOut; advance<kOut>(at, j++, to.across)) store(i, j, at, out[j]);
  }
}

struct LoadFrom {
  const float* data;
  HWY_INLINE V operator()(int /*i*/, int /*j*/, int64_t at) const {
    return hn::LoadU(Tag(), data + at);
  }
};

struct StoreInto {
  float* data;
  HWY_INLINE void operator()(int /*i*/, int /*j*/, int64_t at, V value) const {
    hn::StoreU(value, Tag(), data + at);
  }
};

/// A tile's pixels in an image. One that is `kWhole` needs no checks, which with few channels would
/// take as long as the transform.
template <bool kWhole>
struct Patch {
  Square pixels;
  Interval rows, columns;  ///< Those of its own that lie in the image.

  HWY_INLINE bool has(int i, int j) const {
    return kWhole || (i >= rows.first && i < rows.end && j >= columns.first && j < columns.end);
  }
  HWY_INLINE Square channel(int64_t c) const {
    return {pixels.corner + c, pixels.down, pixels.across};
  }
};

/// Asks for the square of `kSide` pixels from `corner` on. With few channels a tile takes less time
/// than a trip to memory.
template <int kSide>
HWY_INLINE void prefetch(const ConstView& image, int64_t corner) {
  constexpr int64_t kMaxChannels = 64;
  if (image.pitch > kMaxChannels) return;
  for (int i = 0; i < kSide; ++i) {
    const float* const row = image.as<float>() + (corner + i * image.shape.w) * image.pitch;
    for (int64_t c = 0; c < kSide * image.pitch; c += 16) __builtin_prefetch(row + c, 0, 2);
  }
}

/// The same where the processor's own guesses are no help: in another image.
template <int kSide>
HWY_INLINE void prefetch_far(const ConstView& image, int64_t corner) {
  for (int i = 0; i < kSide; ++i) {
    const float* pixel = image.as<float>() + (corner + i * image.shape.w) * image.pitch;
    for (int j = 0; j < kSide; ++j, pixel += image.pitch) {
      for (int64_t c = 0; c < image.shape.c; c += 16) __builtin_prefetch(pixel + c, 0, 2);
    }
  }
}

/// Calls visit(index, patch) for each tile. Patches have a side of `kSide`, lie `kStep` apart, and
/// begin `shift` before the image does.
template <int kSide, int kStep, class Visit>
HWY_INLINE void each_patch(const Tiling& tiling, Range tiles, const ConstView& image, Extent shift,
                           const Visit& visit) {
  constexpr int64_t kTilesAhead = 3;
  const bool through = tiling.through_images;
  const int64_t place = through ? tiles.first / tiling.images : tiles.first;
  int64_t n = through ? tiles.first % tiling.images : place / tiling.across / tiling.down;
  int64_t y = place / tiling.across % tiling.down;
  int64_t x = place % tiling.across;
  for (int64_t index = 0; index < tiles.count; ++index) {
    const int64_t top = y * kStep - shift.h;
    const int64_t left = x * kStep - shift.w;
    const int64_t corner = image.pixel(n, top, left);
    if (!through) {
      // The rows above those were the last row of tiles' too.
      prefetch<kStep>(image, corner + (kSide - kStep) * image.shape.w + kTilesAhead * kStep);
    } else if (index + kTilesAhead < tiles.count) {
      prefetch_far<kSide>(image, image.pixel(n + kTilesAhead, top, left));
    }
    const Square pixels{corner * image.pitch, image.shape.w * image.pitch, image.pitch};
    const Interval rows{-top, image.shape.h - top};
    const Interval columns{-left, image.shape.w - left};
    if (top >= 0 && left >= 0 && rows.end >= kSide && columns.end >= kSide) {
      visit(index, Patch<true>{pixels});
    } else {
      visit(index, Patch<false>{pixels, rows, columns});
    }
    if (through) ++n;
    if (through || ++x < tiling.across) continue;
    x = 0;
    if (++y < tiling.down) continue;
    y = 0;
    ++n;
  }
}

template <class Matrix, int kStep>
HWY_INLINE void transform_tiles(const Tiling& tiling, const ConstView image, Extent shift,
                                Range tiles, const Planes out) {
  const int64_t width = padded(image.shape.c);
  each_patch<Matrix::kIn, kStep>(
      tiling, tiles, image, shift, [&](int64_t tile, const auto patch) HWY_ATTR {
        for (int64_t c = 0; c < width; c += kLanes) {
          const Channels channels(width - c);
          transform<Matrix>(
              patch.channel(c), Square::in_planes(out, tile, c),
              [&](int i, int j, int64_t at) HWY_ATTR {
                return patch.has(i, j) ? channels.load(image.as<float>() + at) : hn::Zero(Tag());
              },
              StoreInto{out.data});
        }
      });
}

/// Into the channels `which` of y, from the first columns of `sums`.
template <class Matrix>
HWY_INLINE void transform_sums(const Tiling& tiling, const Planes sums, Range tiles, Interval which,
                               const Epilogue epilogue, const View y) {
  each_patch<Matrix::kOut, Matrix::kOut>(
      tiling, tiles, y, {}, [&](int64_t tile, const auto patch) HWY_ATTR {
        for (int64_t c = which.first; c < which.end; c += kLanes) {
          const Channels channels(y.pitch - c);
          const V bias =
              epilogue.bias ? channels.load(epilogue.bias.as<float>() + c) : hn::Zero(Tag());
          // Values below it become zero. Max would also turn NaN into zero.
          const V floor = hn::Set(Tag(), epilogue.relu ? 0 : -INFINITY);
          transform<Matrix>(Square::in_planes(sums, tile, c - which.first), patch.channel(c),
                            LoadFrom{sums.data}, [&](int i, int j, int64_t at, V value) HWY_ATTR {
                              if (!patch.has(i, j)) return;
                              value = value + bias;
                              if (epilogue.residual)
                                value = value + channels.load(epilogue.residual.as<float>() + at);
                              channels.store(hn::IfThenZeroElse(hn::Lt(value, floor), value),
                                             y.as<float>() + at);
                            });
        }
      });
}

template <class Matrix>
HWY_INLINE void expand_column(const ColumnRows column, int64_t tiles, const Planes points) {
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const Interval present = column.present.from(tile * kTileSize);
    const auto expand = [&](const auto& has) HWY_ATTR {
      for (int64_t c = 0; c < column.floats; c += kLanes) {
        V in[Matrix::kIn];
        V out[kPoints];
        for (int i = 0; i < Matrix::kIn; ++i) {
          in[i] = has(i) ? hn::LoadU(Tag(), column.data + (i - present.first) * column.row + c)
                         : hn::Zero(Tag());
        }
        Matrix::apply(in, out);
        for (int i = 0; i < kPoints; ++i)
          hn::StoreU(out[i], Tag(), points.data + i * points.plane + tile * points.row + c);
      }
    };
    if (present.covers({0, Matrix::kIn})) {
      expand([](int /*i*/) { return true; });
    } else {
      expand([&](int i) { return i >= present.first && i < present.end; });
    }
  }
}

template <class Matrix>
HWY_INLINE void reduce_column(const Planes points, const ColumnRows column, bool add) {
  for (int64_t tile = 0; tile * Matrix::kOut < column.present.end; ++tile) {
    const int64_t first = tile * Matrix::kOut;
    for (int64_t c = 0; c < column.floats; c += kLanes) {
      V in[kPoints];
      V out[Matrix::kOut];
      for (int i = 0; i < kPoints; ++i)
        in[i] = hn::LoadU(Tag(), points.data + i * points.plane + tile * points.row + c);
      Matrix::apply(in, out);
#pragma GCC unroll 4
      for (int i = 0; i < Matrix::kOut; ++i) {
        if (first + i == column.present.end) break;
        float* const to = column.data + (first + i) * column.row + c;
        hn::StoreU(add ? out[i] + hn::LoadU(Tag(), to) : out[i], Tag(), to);
      }
    }
  }
}

}  // namespace

HWY_FLATTEN void expand(Operand operand, const ColumnRows& column, int64_t tiles,
                        const Planes& points) {
  if (operand == Operand::kInput) return expand_column<TimesBt>(column, tiles, points);
  if (operand == Operand::kOutput) return expand_column<TimesA>(column, tiles, points);
  expand_column<TimesG>(column, tiles, points);
}

HWY_FLATTEN void reduce(Operand operand, const Planes& points, const ColumnRows& column, bool add) {
  if (operand == Operand::kOutput) return reduce_column<TimesAt>(points, column, add);
  reduce_column<TimesGt>(points, column, add);
}

HWY_FLATTEN void input(const Tiling& tiling, const Source& x, Range tiles, const Planes& out) {
  const Extent shift{tiling.padding.top, tiling.padding.left};
  if (x.half) transform_tiles<TimesBtDoubled, kTileSize / 2>(tiling, x.half, shift, tiles, out);
  if (x.full)
    transform_tiles<TimesBt, kTileSize>(tiling, x.full, shift, tiles, out.at(out.data + x.split()));
}

HWY_FLATTEN void output_grad(const Tiling& tiling, const ConstView& dy, Range tiles,
                             const Planes& out) {
  transform_tiles<TimesA, kTileSize>(tiling, dy, {}, tiles, out);
}

HWY_FLATTEN void packed_taps(const float* packed, int64_t floats, const Planes out) {
  for (int64_t c = 0; c < floats; c += kLanes) {
    transform<TimesG>({c, 3 * floats, floats}, Square::in_planes(out, 0, c), LoadFrom{packed},
                      StoreInto{out.data});
  }
}

HWY_FLATTEN void output(const Tiling& tiling, const Planes& sums, Range tiles,
                        int64_t first_channel, const Target& y) {
  const Interval panel{first_channel, first_channel + sums.row};
  if (const Interval part = panel.within({0, y.split}); y.half && !part.empty()) {
    transform_sums<TimesAtHalved>(tiling, sums, tiles, part,
                                  {.residual = y.half.adds() ? y.half : ConstView()}, y.half);
  }
  if (const Interval part = panel.within({y.split, padded(y.shape.c)}); y.full && !part.empty()) {
    transform_sums<TimesAt>(tiling, sums.at(sums.data + part.first - first_channel), tiles,
                            part.from(y.split), y.epilogue, y.full);
  }
}

HWY_FLATTEN void filter_grad(const Planes sums, Range rows, int64_t first_channel,
                             const GradView dw) {
  const int64_t last_channel = std::min(first_channel + sums.row, dw.pitch);
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t c = first_channel; c < last_channel; c += kLanes) {
      const Channels channels(dw.pitch - c);
      const Square taps{dw.pixel(rows.first + row, 0, 0) * dw.pitch + c, 3 * dw.pitch, dw.pitch};
      transform<TimesGt>(Square::in_planes(sums, row, c - first_channel), taps, LoadFrom{sums.data},
                         [&](int /*i*/, int /*j*/, int64_t at, V value) HWY_ATTR {
                           float* const tap = dw.as<float>() + at;
                           channels.store(dw.adds() ? value + channels.load(tap) : value, tap);
                         });
    }
  }
}

}  // namespace unet::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unet::kernels::cpu {

HWY_EXPORT(input);
HWY_EXPORT(output_grad);
HWY_EXPORT(packed_taps);
HWY_EXPORT(output);
HWY_EXPORT(filter_grad);
HWY_EXPORT(expand);
HWY_EXPORT(reduce);

void to_points(Operand operand, const ColumnRows& column, int64_t tiles, const Planes& points) {
  HWY_DYNAMIC_DISPATCH(expand)(operand, column, tiles, points);
}

void from_points(Operand operand, const Planes& points, const ColumnRows& column, bool add) {
  HWY_DYNAMIC_DISPATCH(reduce)(operand, points, column, add);
}

void transform_input(const Tiling& tiling, const Source& x, Range tiles, const Planes& out) {
  HWY_DYNAMIC_DISPATCH(input)(tiling, x, tiles, out);
}

void transform_output_grad(const Tiling& tiling, const ConstView& dy, Range tiles,
                           const Planes& out) {
  HWY_DYNAMIC_DISPATCH(output_grad)(tiling, dy, tiles, out);
}

void transform_taps(const float* taps, int64_t floats, const Planes& out) {
  HWY_DYNAMIC_DISPATCH(packed_taps)(taps, floats, out);
}

void transform_output(const Tiling& tiling, const Planes& sums, Range tiles, int64_t first_channel,
                      const Target& y) {
  HWY_DYNAMIC_DISPATCH(output)(tiling, sums, tiles, first_channel, y);
}

void transform_filter_grad(const Planes& sums, Range rows, int64_t first_channel,
                           const GradView& dw) {
  HWY_DYNAMIC_DISPATCH(filter_grad)(sums, rows, first_channel, dw);
}

}  // namespace unet::kernels::cpu
#endif
