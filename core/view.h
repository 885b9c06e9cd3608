#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/dtype.h"
#include "core/host_device.h"
#include "core/shape.h"

namespace unet {

/// Device memory with a shape, not owned. A view with no data stands for an absent operand.
template <class Byte>
struct BasicView {
  Byte* data = nullptr;
  Shape shape{0, 0, 0, 0};
  DType dtype = DType::kF32;
  /// Elements from one pixel to the next: its own with their padding, but for some channels().
  int64_t pitch = 0;

  BasicView() = default;
  constexpr BasicView(Byte* data, Shape shape, DType dtype)
      : BasicView(data, shape, dtype, shape.pitch(dtype)) {}
  constexpr BasicView(Byte* data, Shape shape, DType dtype, int64_t pitch)
      : data(data), shape(shape), dtype(dtype), pitch(pitch) {}

  /// A writable view serves wherever a read-only one is wanted.
  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Byte*>>>
  constexpr BasicView(const BasicView<Other>& other)
      : BasicView(other.data, other.shape, other.dtype, other.pitch) {}

  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr int64_t elements() const { return shape.pixels() * shape.pitch(dtype); }
  constexpr int64_t bytes() const { return elements() * size_of(dtype); }
  constexpr int64_t pixel(int64_t n, int64_t y, int64_t x) const {
    return (n * shape.h + y) * shape.w + x;
  }

  template <class T>
  UNET_HOST_DEVICE auto* as() const {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return reinterpret_cast<Element*>(data);
  }

  /// The pixels from `first_pixel` on, seen with another shape of the same channels.
  constexpr BasicView part(int64_t first_pixel, Shape part_shape) const {
    return {data + first_pixel * pitch * size_of(dtype), part_shape, dtype};
  }
  constexpr BasicView image(int64_t n) const { return part(pixel(n, 0, 0), shape.with_batch(1)); }
  constexpr BasicView rows(int64_t n, Interval rows) const {
    return part(pixel(n, rows.first, 0), {1, rows.size(), shape.w, shape.c});
  }

  /// Some channels of each pixel, from a multiple of 8 to another or to the end. It has gaps, so it
  /// serves only kernels that go site by site, and has no part().
  constexpr BasicView channels(int64_t first, int64_t count) const {
    return {data != nullptr ? data + first * size_of(dtype) : data, shape.with_channels(count),
            dtype, pitch};
  }
};

using View = BasicView<std::byte>;
using ConstView = BasicView<const std::byte>;

enum class GradMode : uint8_t { kSkip, kOverwrite, kAdd };

/// Where a backward kernel puts a gradient, and how.
struct GradView : View {
  GradMode mode = GradMode::kSkip;

  GradView() = default;
  constexpr GradView(const View& view, GradMode mode) : View(view), mode(mode) {}

  constexpr bool wanted() const { return mode != GradMode::kSkip; }
  constexpr bool adds() const { return mode == GradMode::kAdd; }
};

}  // namespace unet
