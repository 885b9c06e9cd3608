#pragma once

#include <compare>
#include <cstdint>

#include "core/shape.h"

namespace unet::kernels {

/// What a window over volumes covers within each slice. A Window says the rest, since slices are
/// the rows of a volume's tensor.
struct SliceWindow {
  /// It is padded by half its size, which is odd.
  struct Axis {
    int64_t input = 1;  ///< The length that it slides along.
    int64_t size = 1;
    int64_t stride = 1;

    constexpr int64_t padding() const { return size / 2; }
    constexpr int64_t output() const { return ceil_div(input, stride); }
    auto operator<=>(const Axis&) const = default;
  };

  Axis down, across;

  constexpr int64_t taps() const { return down.size * across.size; }
  constexpr Extent input() const { return {down.input, across.input}; }
  constexpr Extent output() const { return {down.output(), across.output()}; }
  /// Whether it has that size and stride along both axes.
  constexpr bool is_square(int64_t size, int64_t stride) const {
    return down.size == size && across.size == size && down.stride == stride &&
           across.stride == stride;
  }
  auto operator<=>(const SliceWindow&) const = default;
};

/// Volumes [N, D, H * W, C] as the images [N * D, H, W, C].
template <class AnyView>
constexpr AnyView as_slices(AnyView volumes, Extent slice) {
  volumes.shape = {volumes.shape.n * volumes.shape.h, slice.h, slice.w, volumes.shape.c};
  return volumes;
}

}  // namespace unet::kernels
