#include "kernels/cpu/gemm.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gemm.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace unet::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

constexpr int64_t kLanes = hn::MaxLanes(Tag());
/// With 32 registers, 24 hold sums, 4 a row of B and the rest A. With 16, it is 12, 2 and 2.
constexpr int kPanelVectors = kLanes == 16 || kLanes == 1 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// `ahead` walks through memory that a later call will want, a cache line a step.
template <int kRows, int kVectors>
HWY_NOINLINE void micro_kernel(const Product& p, const float* ahead) {
  const Tag tag;
  Vector sums[kRows][kVectors];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = hn::Zero(tag);
  }

  const float* a = p.a;
  const float* b = p.b;
  for (int64_t k = 0; k < p.depth; ++k, a += p.a_step, b += p.b_step, ahead += 16) {
    __builtin_prefetch(ahead, 0, 2);
    Vector b_row[kVectors];
    for (int v = 0; v < kVectors; ++v) b_row[v] = hn::LoadU(tag, b + v * kLanes);
    for (int row = 0; row < kRows; ++row) {
      const Vector factor = hn::Set(tag, a[row * p.a_row]);
      for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(factor, b_row[v], sums[row][v]);
    }
  }

  float* const c = p.c;
  const bool add = p.add;
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      float* const out = c + (row * kVectors + v) * kLanes;
      hn::StoreU(add ? hn::Add(sums[row][v], hn::LoadU(tag, out)) : sums[row][v], tag, out);
    }
  }
}

template <int kVectors, int kRows = kMicroRows>
HWY_INLINE void some_rows(const Product& p, const float* ahead) {
  if constexpr (kRows > 1) {
    if (p.rows < kRows) return some_rows<kVectors, kRows - 1>(p, ahead);
  }
  micro_kernel<kRows, kVectors>(p, ahead);
}

template <int kVectors>
void multiply_panel(const Product& whole) {
  if constexpr (kVectors > 1) {
    if (whole.width < kVectors * kLanes) return multiply_panel<kVectors - 1>(whole);
  }
  const int64_t passes = ceil_div(whole.rows, kMicroRows);
  Product part = whole;
  for (int64_t k = 0; k < std::max<int64_t>(whole.depth, 1); k += kDepthBlock) {
    part.depth = std::min(kDepthBlock, whole.depth - k);
    part.b = whole.b + k * whole.b_step;
    part.add = whole.add || k > 0;
    // Packed panels lie in the order of their use. Fetching the next during all passes over this
    // one spreads the traffic that would otherwise stall the first pass.
    const int64_t block = part.depth * whole.b_step;
    for (int64_t pass = 0, row = 0; pass < passes; ++pass, row += part.rows) {
      part.rows = ceil_div(whole.rows - row, passes - pass);  // 8 rows are 4 + 4, not 6 + 2.
      part.a = whole.a + row * whole.a_row + k * whole.a_step;
      part.c = whole.c + row * whole.width;
      const int64_t fetched = pass * part.depth * 16;
      const bool fetch = whole.b_step == whole.width && fetched < block;
      some_rows<kVectors>(part, fetch ? part.b + block + fetched : part.b);
    }
  }
}

}  // namespace

/// Filters are packed four columns at a time, so without vectors four floats count as one.
VectorUnit describe() { return kLanes == 1 ? VectorUnit{4, 1} : VectorUnit{kLanes, kPanelVectors}; }
void multiply_any(const Product& product) { multiply_panel<kPanelVectors>(product); }

}  // namespace unet::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unet::kernels::cpu {

HWY_EXPORT(describe);
HWY_EXPORT(multiply_any);

VectorUnit vector_unit() { return HWY_DYNAMIC_DISPATCH(describe)(); }
void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_any)(product); }

}  // namespace unet::kernels::cpu
#endif
