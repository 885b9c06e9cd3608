#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "core/dtype.h"

namespace unet {

/// Channels are stored in packs of this many: 16 bytes in half precision, and what tensor cores
/// ask.
inline constexpr int kPackSize = 8;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }
constexpr int64_t padded(int64_t channels) { return round_up(channels, kPackSize); }

/// Rows or images, from `first` up to but not including `end`.
struct Interval {
  int64_t first = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return std::max<int64_t>(end - first, 0); }
  constexpr bool empty() const { return end <= first; }
  constexpr bool covers(Interval other) const {
    return other.empty() || (first <= other.first && other.end <= end);
  }
  constexpr Interval within(Interval other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  /// Counted from `origin`.
  constexpr Interval from(int64_t origin) const { return {first - origin, end - origin}; }
  /// One of `count` runs that differ by at most one, the first ones being the longer.
  constexpr Interval part(int64_t index, int64_t count) const {
    const auto start = [&](int64_t i) {
      return first + i * (size() / count) + std::min(i, size() % count);
    };
    return {start(index), start(index + 1)};
  }
  bool operator==(const Interval&) const = default;
};

/// The size of an image.
struct Extent {
  int64_t h = 0;
  int64_t w = 0;

  constexpr int64_t pixels() const { return h * w; }
  constexpr Extent operator*(int64_t scale) const { return {h * scale, w * scale}; }
  constexpr Extent operator/(int64_t scale) const { return {h / scale, w / scale}; }
  bool operator==(const Extent&) const = default;
};

/// A part of an image, which may reach beyond it.
struct Rect {
  int64_t top = 0;
  int64_t left = 0;
  int64_t h = 0;
  int64_t w = 0;

  static constexpr Rect all(Extent image) { return {0, 0, image.h, image.w}; }

  constexpr Extent extent() const { return {h, w}; }
  constexpr bool contains(int64_t y, int64_t x) const {
    return y >= top && y < top + h && x >= left && x < left + w;
  }
  constexpr Rect within(Extent image) const {
    const int64_t y = std::max<int64_t>(top, 0);
    const int64_t x = std::max<int64_t>(left, 0);
    return {y, x, std::min(top + h, image.h) - y, std::min(left + w, image.w) - x};
  }
  constexpr Rect operator*(int64_t scale) const {
    return {top * scale, left * scale, h * scale, w * scale};
  }
  bool operator==(const Rect&) const = default;
};

/// Folds a position into [0, length) as mirrors at the edge pixels' centres would.
constexpr int64_t mirrored(int64_t position, int64_t length) {
  if (position >= 0 && position < length) return position;
  if (length == 1) return 0;
  const int64_t period = 2 * (length - 1);
  const int64_t folded = (position < 0 ? -position : position) % period;
  return folded < length ? folded : period - folded;
}

/// Of `in` pixels, the one under the centre of pixel `d` of `out` that span the same length.
constexpr int64_t nearest(int64_t d, int64_t in, int64_t out) {
  return (2 * d + 1) * in / (2 * out);
}

/// Every tensor is [N, H, W, C], C fastest. A vector is [1, 1, 1, C]; a filter is [K, R, S, C].
/// `c` counts the real channels; the padding is a matter of storage.
struct Shape {
  int64_t n = 1;
  int64_t h = 1;
  int64_t w = 1;
  int64_t c = 1;

  static constexpr Shape vector(int64_t length) { return {1, 1, 1, length}; }
  static constexpr Shape matrix(int64_t rows, int64_t columns) { return {1, 1, rows, columns}; }

  constexpr int64_t pixels() const { return n * h * w; }
  constexpr Extent extent() const { return {h, w}; }
  constexpr Shape with_batch(int64_t images) const { return {images, h, w, c}; }
  constexpr Shape with_height(int64_t rows) const { return {n, rows, w, c}; }
  constexpr Shape with_channels(int64_t channels) const { return {n, h, w, channels}; }
  constexpr Shape with_extent(Extent size) const { return {n, size.h, size.w, c}; }

  /// The elements from one pixel to the next.
  constexpr int64_t pitch(DType dtype) const { return is_padded(dtype) ? padded(c) : c; }
  constexpr int64_t bytes(DType dtype) const { return pixels() * pitch(dtype) * size_of(dtype); }

  auto operator<=>(const Shape&) const = default;
};

}  // namespace unet
