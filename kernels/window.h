#pragma once

#include <compare>
#include <cstdint>

#include <algorithm>
#include "core/host_device.h"
#include "core/shape.h"

namespace unet::kernels {

/// Zeros around an image. A shard of rows has them only where it meets the image's own edge.
struct Padding {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;

  static constexpr Padding all(int64_t width) { return {width, width, width, width}; }
  auto operator<=>(const Padding&) const = default;
};

/// The square that a convolution or a pool slides over its input.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  Padding padding;

  /// Padded so that n rows become ceil(n / stride). `size` is odd.
  static constexpr Window same(int64_t size, int64_t stride = 1) {
    return {size, stride, Padding::all(size / 2)};
  }

  /// Whether it can be placed at least once, and always covers some real pixel.
  constexpr bool fits(Extent input) const {
    const Padding& p = padding;
    const auto sound = [&](int64_t width) { return width >= 0 && width < size; };
    return stride > 0 && sound(p.top) && sound(p.bottom) && sound(p.left) && sound(p.right) &&
           input.h + p.top + p.bottom >= size && input.w + p.left + p.right >= size;
  }

  constexpr Extent output(Extent input) const {
    return {(input.h + padding.top + padding.bottom - size) / stride + 1,
            (input.w + padding.left + padding.right - size) / stride + 1};
  }

  /// The input rows under these output rows, padding included.
  constexpr Interval reach(Interval rows) const {
    return {rows.first * stride - padding.top, (rows.end - 1) * stride - padding.top + size};
  }

  /// The window that gives just these output rows from the real ones under them.
  constexpr Window over(Interval rows, int64_t input_height) const {
    const Interval under = reach(rows);
    const Interval real = under.within({0, input_height});
    return {size,
            stride,
            {real.first - under.first, under.end - real.end, padding.left, padding.right}};
  }

  /// Calls visit(row, column, down, across) for each output pixel whose window covers the input
  /// pixel (y, x), with that pixel's place in it.
  template <class Visit>
  UNET_HOST_DEVICE void each_over(int64_t y, int64_t x, Extent output, const Visit& visit) const {
    // In the padded image, the window of output row r covers rows [r · stride, r · stride + size).
    y += padding.top;
    x += padding.left;
    const int64_t last_column = std::min(x / stride, output.w - 1);
    for (int64_t row = std::min(y / stride, output.h - 1); row >= 0 && y - row * stride < size;
         --row) {
      for (int64_t column = last_column; column >= 0 && x - column * stride < size; --column)
        visit(row, column, y - row * stride, x - column * stride);
    }
  }

  auto operator<=>(const Window&) const = default;
};

}  // namespace unet::kernels
