#include "kernels/cpu/winograd_transforms.h"

#include <algorithm>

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

/// Applies a matrix down the columns of a square and then along its rows. Both sides are numbered
/// row by row.
template <class Matrix, class Load, class Store>
HWY_INLINE void transform(const Load& load, const Store& store) {
  constexpr int kIn = Matrix::kIn;
  constexpr int kOut = Matrix::kOut;
  V half[kOut][kIn];
  V in[kIn];
  V out[kOut];
#pragma GCC unroll 6
  for (int j = 0; j < kIn; ++j) {
#pragma GCC unroll 6
    for (int i = 0; i < kIn; ++i) in[i] = load(i * kIn + j);
    Matrix::apply(in, out);
#pragma GCC unroll 6
    for (int i = 0; i < kOut; ++i) half[i][j] = out[i];
  }
#pragma GCC unroll 6
  for (int i = 0; i < kOut; ++i) {
    Matrix::apply(half[i], out);
#pragma GCC unroll 6
    for (int j = 0; j < kOut; ++j) store(i * kOut + j, out[j]);
  }
}

/// The offsets of a tile's kSide × kSide pixels in an image, negative for those outside it.
template <int kSide>
struct Patch {
  int64_t offset[kSide * kSide];

  HWY_INLINE Patch(const Tiling& tiling, int64_t tile, const ConstView& image, Extent shift) {
    const int64_t row = tile / tiling.across;
    const int64_t top = row % tiling.down * kTileSize - shift.h;
    const int64_t left = tile % tiling.across * kTileSize - shift.w;
    const int64_t corner = image.pixel(row / tiling.down, top, left);
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j) {
        const bool inside =
            top + i >= 0 && top + i < image.shape.h && left + j >= 0 && left + j < image.shape.w;
        offset[i * kSide + j] = inside ? (corner + i * image.shape.w + j) * image.pitch : -1;
      }
    }
  }
};

template <class Matrix>
HWY_INLINE void transform_tiles(const Tiling& tiling, const ConstView image, Extent shift,
                                Range tiles, const Planes out) {
  for (int64_t t = 0; t < tiles.count; ++t) {
    const Patch<Matrix::kIn> patch(tiling, tiles.first + t, image, shift);
    for (int64_t c = 0; c < padded(image.shape.c); c += kLanes) {
      const Channels channels(padded(image.shape.c) - c);
      const float* const from = image.as<float>() + c;
      float* to = out.data + t * out.row + c;
      transform<Matrix>(
          [&](int i) HWY_ATTR {
            return patch.offset[i] < 0 ? hn::Zero(Tag()) : channels.load(from + patch.offset[i]);
          },
          [&](int /*i*/, V value) HWY_ATTR {
            hn::StoreU(value, Tag(), to);
            to += out.plane;
          });
    }
  }
}

}  // namespace

HWY_FLATTEN void input(const Tiling& tiling, const ConstView& x, Range tiles, const Planes& out) {
  transform_tiles<TimesBt>(tiling, x, {tiling.padding.top, tiling.padding.left}, tiles, out);
}

HWY_FLATTEN void output_grad(const Tiling& tiling, const ConstView& dy, Range tiles,
                             const Planes& out) {
  transform_tiles<TimesA>(tiling, dy, {}, tiles, out);
}

HWY_FLATTEN void packed_taps(const float* packed, int64_t floats, const Planes out) {
  for (int64_t c = 0; c < floats; c += kLanes) {
    float* to = out.data + c;
    transform<TimesG>([&](int i) HWY_ATTR { return hn::LoadU(Tag(), packed + i * floats + c); },
                      [&](int /*i*/, V value) HWY_ATTR {
                        hn::StoreU(value, Tag(), to);
                        to += out.plane;
                      });
  }
}

HWY_FLATTEN void output(const Tiling& tiling, const Planes sums, Range tiles, int64_t first_channel,
                        const Epilogue epilogue, const View y) {
  const int64_t last_channel = std::min(first_channel + sums.row, y.pitch);
  for (int64_t t = 0; t < tiles.count; ++t) {
    const Patch<kTileSize> patch(tiling, tiles.first + t, y, {});
    for (int64_t c = first_channel; c < last_channel; c += kLanes) {
      const Channels channels(y.pitch - c);
      const float* const from = sums.data + t * sums.row + (c - first_channel);
      const V bias = epilogue.bias ? channels.load(epilogue.bias.as<float>() + c) : hn::Zero(Tag());
      transform<TimesAt>([&](int i) HWY_ATTR { return hn::LoadU(Tag(), from + i * sums.plane); },
                         [&](int i, V value) HWY_ATTR {
                           if (patch.offset[i] < 0) return;
                           const int64_t at = patch.offset[i] + c;
                           value = value + bias;
                           if (epilogue.residual) {
                             value = value + channels.load(epilogue.residual.as<float>() + at);
                           }
                           // Not Max, which would turn NaN into zero.
                           if (epilogue.relu) {
                             value = hn::IfThenZeroElse(hn::Lt(value, hn::Zero(Tag())), value);
                           }
                           channels.store(value, y.as<float>() + at);
                         });
    }
  }
}

HWY_FLATTEN void filter_grad(const Planes sums, Range rows, int64_t first_channel,
                             const GradView dw) {
  const int64_t last_channel = std::min(first_channel + sums.row, dw.pitch);
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t c = first_channel; c < last_channel; c += kLanes) {
      const Channels channels(dw.pitch - c);
      const float* const from = sums.data + row * sums.row + (c - first_channel);
      float* const to = dw.as<float>() + dw.pixel(rows.first + row, 0, 0) * dw.pitch + c;
      transform<TimesGt>([&](int i) HWY_ATTR { return hn::LoadU(Tag(), from + i * sums.plane); },
                         [&](int i, V value) HWY_ATTR {
                           float* const tap = to + i * dw.pitch;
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

void transform_input(const Tiling& tiling, const ConstView& x, Range tiles, const Planes& out) {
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
                      const Epilogue& epilogue, const View& y) {
  HWY_DYNAMIC_DISPATCH(output)(tiling, sums, tiles, first_channel, epilogue, y);
}

void transform_filter_grad(const Planes& sums, Range rows, int64_t first_channel,
                           const GradView& dw) {
  HWY_DYNAMIC_DISPATCH(filter_grad)(sums, rows, first_channel, dw);
}

}  // namespace unet::kernels::cpu
#endif
