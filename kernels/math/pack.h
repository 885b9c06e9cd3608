// The vocabulary of the arithmetic that the CPU and the GPU share: a Site says where to work, and
// a Pack holds the eight channels found there, in fp32 whatever their type in memory.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "core/host_device.h"
#include "core/view.h"
#include "kernels/math/lanes.h"

namespace unet::kernels {

/// One pack of one pixel of a kernel's domain.
struct Site {
  int64_t pixel;  ///< Counted through the whole batch.
  int64_t c;      ///< The pack's first channel.
  int64_t n, y, x;

  /// The divisions cost nothing where the coordinates are not read.
  static UNET_HOST_DEVICE Site of(const Shape& domain, int64_t pixel, int64_t c) {
    const int64_t row = pixel / domain.w;
    return {pixel, c, row / domain.h, row % domain.h, pixel % domain.w};
  }
};

/// An operand that a kernel both reads and writes.
struct UpdateView : View {
  UpdateView() = default;
  constexpr UpdateView(const View& view) : View(view) {}
};

/// One that is a matrix product's operand and then its result. Work::kernel_bytes leaves those out.
struct ProductView : View {
  ProductView() = default;
  constexpr ProductView(const View& view) : View(view) {}
};

/// The stored pack that starts at channel `c`, a multiple of 8.
template <class T, class Byte>
UNET_HOST_DEVICE auto& lanes_at(const BasicView<Byte>& view, int64_t pixel, int64_t c) {
  using Stored = std::conditional_t<std::is_const_v<Byte>, const Lanes<T>, Lanes<T>>;
  return *reinterpret_cast<Stored*>(view.template as<T>() + pixel * view.pitch + c);
}

template <class T>
UNET_HOST_DEVICE Pack load(const ConstView& view, int64_t pixel, int64_t c) {
  if constexpr (std::is_same_v<T, float>) {
    return copy_of(reinterpret_cast<const Pack&>(lanes_at<T>(view, pixel, c)));
  } else {
    const Lanes<T> stored = lanes_at<T>(view, pixel, c);  // Whole, not a lane at a time.
    return each_lane([&](int i) { return stored[i]; });
  }
}

template <class T>
UNET_HOST_DEVICE Pack load(const ConstView& view, const Site& site) {
  return load<T>(view, site.pixel, site.c);
}

/// The site's channels in one row of an fp32 table that has a column for each channel.
UNET_HOST_DEVICE Pack load_row(const ConstView& table, const Site& site, int64_t row = 0) {
  return load<float>(table, row, site.c);
}

/// In one instruction. nvcc would otherwise split some packs of halves, even if cast to uint4.
template <class T>
UNET_HOST_DEVICE void put_whole(Lanes<T>& place, const Lanes<T>& value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof value == sizeof(uint4)) {
    __stwb(reinterpret_cast<uint4*>(&place), reinterpret_cast<const uint4&>(value));
  } else {
    place = value;
  }
#else
  place = value;
#endif
}

template <class T>
UNET_HOST_DEVICE void store(const View& view, int64_t pixel, int64_t c, const Pack& value) {
  if constexpr (std::is_same_v<T, float>) {
    reinterpret_cast<Pack&>(lanes_at<T>(view, pixel, c)) = value;
  } else {
    put_whole(lanes_at<T>(view, pixel, c), each_lane_as<T>([&](int i) { return value[i]; }));
  }
}

template <class T>
UNET_HOST_DEVICE void store(const View& view, const Site& site, const Pack& value) {
  store<T>(view, site.pixel, site.c, value);
}

/// Skips, overwrites or adds, as the view says.
template <class T>
UNET_HOST_DEVICE void store_grad(const GradView& view, int64_t pixel, int64_t c,
                                 const Pack& value) {
  if (view.adds()) {
    store<T>(view, pixel, c, value + load<T>(view, pixel, c));
  } else if (view.wanted()) {
    store<T>(view, pixel, c, value);
  }
}

template <class T>
UNET_HOST_DEVICE void store_grad(const GradView& view, const Site& site, const Pack& value) {
  store_grad<T>(view, site.pixel, site.c, value);
}

/// What one site adds to each of `kRows` sums over pixels.
template <size_t kRows>
using Terms = std::array<Pack, kRows>;

/// Those sums, for one pack of channels.
template <size_t kRows>
using Totals = std::array<Lanes<double>, kRows>;

UNET_HOST_DEVICE Pack narrowed(const Lanes<double>& values) {
  return each_lane([&](int i) { return values[i]; });
}

}  // namespace unet::kernels
