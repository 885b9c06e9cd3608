// Arithmetic on eight values at once: one vector on the CPU, eight registers of a thread on the
// GPU.
#pragma once

#include <cmath>

#include "core/host_device.h"
#include "core/shape.h"

namespace unet::kernels {

/// Eight values as they lie in memory. The alignment makes the GPU move them 16 bytes at a time.
template <class T>
struct alignas(sizeof(T) == 1 ? 8 : 16) Lanes {
  T lane[kPackSize];

  UNET_HOST_DEVICE T operator[](int i) const { return lane[i]; }
};

/// The lanes value(0) to value(7).
template <class T, class Function>
UNET_HOST_DEVICE Lanes<T> each_lane_as(const Function& value) {
  Lanes<T> result;
  UNET_VECTOR_LOOP
  for (int i = 0; i < kPackSize; ++i) result.lane[i] = static_cast<T>(value(i));
  return result;
}

// pack_of(values...) fills the first lanes, and zeros the rest.
// copy_of(pack) is for a pack in memory, or a named one that is returned or put into Terms.
// picked<lanes...>(a, b) takes those lanes, of which a has 0 to 7 and b 8 to 15.
// lanewise(f, packs...) applies f to each lane. f is generic, and uses only operators and ?:.
#ifdef __CUDACC__
struct alignas(16) Pack {
  float lane[kPackSize];

  UNET_HOST_DEVICE float operator[](int i) const { return lane[i]; }
};

template <class... Floats>
UNET_HOST_DEVICE Pack pack_of(Floats... values) {
  return {{values...}};
}

UNET_HOST_DEVICE Pack copy_of(const Pack& stored) { return stored; }

template <int... kLanes>
UNET_HOST_DEVICE Pack picked(const Pack& a, const Pack& b) {
  return pack_of((kLanes < kPackSize ? a : b)[kLanes % kPackSize]...);
}

template <class Function, class... Packs>
UNET_HOST_DEVICE Pack lanewise(const Function& f, const Packs&... packs) {
  Pack result;
  UNET_VECTOR_LOOP
  for (int i = 0; i < kPackSize; ++i) result.lane[i] = f(packs[i]...);
  return result;
}
#else
// GCC vectorises loops over an array too, but then copies it through the stack in halves, and the
// stalls make these kernels three times slower.
struct alignas(kPackSize * sizeof(float)) Pack {
  using Vector __attribute__((vector_size(kPackSize * sizeof(float)))) = float;
  Vector lane;

  UNET_HOST_DEVICE float operator[](int i) const { return lane[i]; }
};

template <class... Floats>
UNET_HOST_DEVICE Pack pack_of(Floats... values) {
  return {Pack::Vector{values...}};
}

// GCC copies a struct in halves too, even one of a single vector.
UNET_HOST_DEVICE Pack copy_of(const Pack& stored) { return {stored.lane}; }

template <int... kLanes>
UNET_HOST_DEVICE Pack picked(const Pack& a, const Pack& b) {
  return {__builtin_shufflevector(a.lane, b.lane, kLanes...)};
}

template <class Function, class... Packs>
UNET_HOST_DEVICE Pack lanewise(const Function& f, const Packs&... packs) {
  return {f(packs.lane...)};
}
#endif

/// The pack value(0) to value(7). On the CPU it is slower than lanewise.
template <class Function>
UNET_HOST_DEVICE Pack each_lane(const Function& value) {
  const auto at = [&](int i) { return static_cast<float>(value(i)); };
  return pack_of(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
}

UNET_HOST_DEVICE Pack splat(float x) {
  return picked<0, 0, 0, 0, 0, 0, 0, 0>(pack_of(x), pack_of(x));  // One broadcast on the CPU.
}
UNET_HOST_DEVICE Pack lane_numbers() {
  return each_lane([](int i) { return i; });
}

UNET_HOST_DEVICE Pack operator+(const Pack& a, const Pack& b) {
  return lanewise([](const auto& x, const auto& y) { return x + y; }, a, b);
}
UNET_HOST_DEVICE Pack operator-(const Pack& a, const Pack& b) {
  return lanewise([](const auto& x, const auto& y) { return x - y; }, a, b);
}
UNET_HOST_DEVICE Pack operator*(const Pack& a, const Pack& b) {
  return lanewise([](const auto& x, const auto& y) { return x * y; }, a, b);
}
UNET_HOST_DEVICE Pack operator/(const Pack& a, const Pack& b) {
  return lanewise([](const auto& x, const auto& y) { return x / y; }, a, b);
}
UNET_HOST_DEVICE Pack operator*(const Pack& a, float b) { return a * splat(b); }

UNET_HOST_DEVICE Pack sqrt(const Pack& x) {
  Pack result = x;
  UNET_VECTOR_LOOP
  for (int i = 0; i < kPackSize; ++i) result.lane[i] = std::sqrt(x[i]);
  return result;
}

/// `value` in the lanes where a == b, and zero in the others.
UNET_HOST_DEVICE Pack where_equal(const Pack& a, const Pack& b, const Pack& value) {
  return lanewise([](const auto& x, const auto& y, const auto& v) { return x == y ? v : 0.0F; }, a,
                  b, value);
}

/// The first `count` lanes, and those of `rest` after them.
UNET_HOST_DEVICE Pack first_lanes(const Pack& value, int64_t count, const Pack& rest) {
  return lanewise(
      [](const auto& v, const auto& r, const auto& i, const auto& n) { return i < n ? v : r; },
      value, rest, lane_numbers(), splat(static_cast<float>(count)));
}
UNET_HOST_DEVICE Pack first_lanes(const Pack& value, int64_t count) {
  return first_lanes(value, count, splat(0));
}

UNET_HOST_DEVICE Pack max(const Pack& a, const Pack& b) {
  return lanewise([](const auto& x, const auto& y) { return x > y ? x : y; }, a, b);
}

/// Joins all lanes by `f`: neighbours first, then pairs, then halves.
template <class Function>
UNET_HOST_DEVICE float across_lanes(const Pack& x, const Function& f) {
  const Pack twos = f(x, picked<1, 0, 3, 2, 5, 4, 7, 6>(x, x));
  const Pack fours = f(twos, picked<2, 3, 0, 1, 6, 7, 4, 5>(twos, twos));
  return f(fours, picked<4, 5, 6, 7, 0, 1, 2, 3>(fours, fours))[0];
}
UNET_HOST_DEVICE float lane_sum(const Pack& x) {
  return across_lanes(x, [](const Pack& a, const Pack& b) { return a + b; });
}
UNET_HOST_DEVICE float lane_max(const Pack& x) {
  return across_lanes(x, [](const Pack& a, const Pack& b) { return max(a, b); });
}

/// To [0, 1].
UNET_HOST_DEVICE Pack clipped(const Pack& x) {
  return lanewise(
      [](const auto& v, const auto& one) { return v < 0.0F  ? 0.0F
                                                  : v > one ? one
                                                            : v; }, x,
      splat(1));
}

/// Lets NaN through, so that a diverged network cannot hide behind its ReLUs.
UNET_HOST_DEVICE Pack relu(const Pack& x) {
  return lanewise([](const auto& v) { return v < 0.0F ? 0.0F : v; }, x);
}

/// The gradient of a ReLU whose output was y.
UNET_HOST_DEVICE Pack relu_grad(const Pack& y, const Pack& dy) {
  return lanewise([](const auto& v, const auto& g) { return v <= 0.0F ? 0.0F : g; }, y, dy);
}

}  // namespace unet::kernels
