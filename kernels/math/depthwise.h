#pragma once

#include <algorithm>

#include "kernels/math/exponential.h"
#include "kernels/math/pack.h"
#include "kernels/window.h"

namespace unet::kernels::math {

/// The neighbouring outputs that are worked on together, so that a loaded input serves several.
/// Twice as many would take nearly all of a GPU thread's 255 registers.
inline constexpr int kDepthwiseRun = 4;

/// For a run of outputs whose first window starts at column `left`, calls visit(output, tap, input)
/// for each tap of one row of the filter that lies on the image. `line` counts x's rows through the
/// batch. With `kInside`, all taps do.
template <int kSize, int kStride, class T, int kRun = kDepthwiseRun, bool kInside = false,
          class Visit>
UNET_HOST_DEVICE void slide(const ConstView& x, int64_t line, int64_t left, int64_t c,
                            const Visit& visit) {
  UNET_UNROLL
  for (int column = 0; column < (kRun - 1) * kStride + kSize; ++column) {
    if (!kInside && static_cast<uint64_t>(left + column) >= static_cast<uint64_t>(x.shape.w))
      continue;
    const Pack input = load<T>(x, line * x.shape.w + left + column, c);
    UNET_UNROLL
    for (int output = 0; output < kRun; ++output) {
      const int tap = column - output * kStride;
      if (tap >= 0 && tap < kSize) visit(output, tap, input);
    }
  }
}

struct DepthwiseOptions {
  Padding padding;
  bool flipped = false;  ///< The filter, which gives the input gradient at stride 1.
  bool silu = false;
};

/// A site is a run of outputs.
template <int kSize, int kStride>
struct Depthwise {
  static constexpr bool kManyRegisters = true;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const DepthwiseOptions& options,
                                  const ConstView& x, const ConstView& w, const ConstView& bias,
                                  const GradView& y) {
    run<T, kDepthwiseRun, false>(site, site.x * kDepthwiseRun, options, x, w, bias, y);
  }

  /// A core needs eight sums to keep its two FMA units busy.
  static bool whole_row(Site site, const DepthwiseOptions options, const ConstView x,
                        const ConstView w, const ConstView bias, const GradView y) {
    constexpr int kRun = 8;
    for (int64_t first = 0; first < y.shape.w; first += kRun) {
      const int64_t left = first * kStride - options.padding.left;
      const bool inside = left >= 0 && left + int64_t{kRun - 1} * kStride + kSize <= x.shape.w;
      for (site.c = 0; site.c < y.shape.c; site.c += kPackSize) {
        if (inside) {
          run<float, kRun, true>(site, first, options, x, w, bias, y);
        } else {
          run<float, kRun, false>(site, first, options, x, w, bias, y);
        }
      }
    }
    return true;
  }

  /// The outputs from column `first` on.
  template <class T, int kRun, bool kInside>
  static UNET_HOST_DEVICE void run(const Site& site, int64_t first, const DepthwiseOptions& options,
                                   const ConstView& x, const ConstView& w, const ConstView& bias,
                                   const GradView& y) {
    Pack sums[kRun];
    UNET_UNROLL
    for (Pack& sum : sums) sum = bias ? load_row(bias, site) : splat(0);

    const int64_t top = site.y * kStride - options.padding.top;
    const Interval rows = Interval{0, kSize}.within({-top, x.shape.h - top});
    for (int64_t r = rows.first; r < rows.end; ++r) {
      Pack taps[kSize];
      UNET_UNROLL
      for (int s = 0; s < kSize; ++s) {
        const int64_t tap = options.flipped ? kSize * (kSize - r) - 1 - s : kSize * r + s;
        taps[s] = load<float>(w, 0, tap * padded(x.shape.c) + site.c);
      }
      slide<kSize, kStride, T, kRun, kInside>(x, site.n * x.shape.h + top + r,
                                              first * kStride - options.padding.left, site.c,
                                              [&](int output, int tap, const Pack& input) {
                                                sums[output] = sums[output] + input * taps[tap];
                                              });
    }
    UNET_UNROLL
    for (int output = 0; output < kRun; ++output) {
      if (first + output >= y.shape.w) continue;
      if (options.silu) sums[output] = sums[output] * sigmoid(sums[output]);
      store_grad<T>(y, y.pixel(site.n, site.y, first + output), site.c, sums[output]);
    }
  }
};

/// At a stride of 2, only a quarter of the taps reach a pixel.
struct DepthwiseStridedGrad {
  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Window& given, const ConstView& dy,
                                  const ConstView& w, const GradView& dx) {
    const Window window{given.size, 2, given.padding};  // So that its divisions are shifts.
    Pack sum = splat(0);
    window.each_over(
        site.y, site.x, dy.shape.extent(), [&](int64_t row, int64_t column, int64_t r, int64_t s) {
          sum = sum + load<T>(dy, dy.pixel(site.n, row, column), site.c) *
                          load<float>(w, 0, (r * window.size + s) * padded(dx.shape.c) + site.c);
        });
    store_grad<T>(dx, site, sum);
  }
};

/// Site (y, x) sums the gradient of the filter's row x over the y-th few `lines` of dy, into row y
/// of `parts`.
template <int kSize, int kStride>
struct DepthwiseWeightGrad {
  static constexpr bool kManyRegisters = true;
  static constexpr int kWeight = 32;

  template <class T>
  static UNET_HOST_DEVICE void at(const Site& site, const Padding& padding, const int64_t& lines,
                                  const ConstView& x, const ConstView& dy, const View& parts) {
    Pack sums[kSize];
    UNET_UNROLL
    for (Pack& sum : sums) sum = splat(0);

    const int64_t end = std::min((site.y + 1) * lines, dy.shape.n * dy.shape.h);
    for (int64_t line = site.y * lines; line < end; ++line) {
      const int64_t n = line / dy.shape.h;
      const int64_t row = (line - n * dy.shape.h) * kStride - padding.top + site.x;
      if (row < 0 || row >= x.shape.h) continue;
      for (int64_t first = 0; first < dy.shape.w; first += kDepthwiseRun) {
        Pack grads[kDepthwiseRun];
        UNET_UNROLL
        for (int i = 0; i < kDepthwiseRun; ++i)
          grads[i] = first + i < dy.shape.w ? load<T>(dy, line * dy.shape.w + first + i, site.c)
                                            : splat(0);
        slide<kSize, kStride, T>(x, n * x.shape.h + row, first * kStride - padding.left, site.c,
                                 [&](int output, int tap, const Pack& input) {
                                   sums[tap] = sums[tap] + input * grads[output];
                                 });
      }
    }
    UNET_UNROLL
    for (int s = 0; s < kSize; ++s)
      store<float>(parts, site.y, (site.x * kSize + s) * padded(x.shape.c) + site.c, sums[s]);
  }
};

}  // namespace unet::kernels::math
