#include "kernels/cpu/gemm.h"

#include <algorithm>
#include <bit>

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
constexpr int kPanelVectors = kLanes == 1 ? kPackSize : kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int kPackVectors = std::max<int>(kPackSize / kLanes, 1);

/// Six sums of one vector would leave the two FMA units waiting on their four cycles of latency.
template <int kVectors>
constexpr int kMaxRows = (2 * kVectors <= kPanelVectors ? 2 : 1) * kMicroRows;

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
    const float* rows = a;
#pragma GCC unroll 12
    for (int row = 0; row < kRows; ++row) {
      if (row == kMicroRows) {
        rows += kMicroRows * p.a_row;
        asm("" : "+r"(rows));  // Or GCC keeps twelve offsets, for which it has no registers.
      }
      const Vector factor = hn::Set(tag, rows[row % kMicroRows * p.a_row]);
      for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(factor, b_row[v], sums[row][v]);
    }
  }

  float* c = p.c;
  const int64_t c_row = p.c_row;
  const bool add = p.add;
#pragma GCC unroll 12
  for (int row = 0; row < kRows; ++row, c += c_row) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      float* const out = c + v * kLanes;
      hn::StoreU(add ? hn::Add(sums[row][v], hn::LoadU(tag, out)) : sums[row][v], tag, out);
    }
  }
}

template <int kVectors, int kRows = kMaxRows<kVectors>>
HWY_INLINE void some_rows(const Product& p, const float* ahead) {
  if constexpr (kRows > 1) {
    if (p.rows < kRows) return some_rows<kVectors, kRows - 1>(p, ahead);
  }
  micro_kernel<kRows, kVectors>(p, ahead);
}

template <int kVectors>
void multiply_panel(const Product& whole, const Batch& batch) {
  if constexpr (kVectors > kPackVectors) {
    if (whole.width < kVectors * kLanes)
      return multiply_panel<kVectors - kPackVectors>(whole, batch);
  }
  if (whole.rows == 0) return;
  // 8 rows are 4 + 4, not 6 + 2.
  const int64_t passes = ceil_div(whole.rows, kMaxRows<kVectors>);
  const int64_t min_rows = whole.rows / passes;
  const int64_t longer_passes = whole.rows % passes;
  const bool packed = whole.b_step == whole.width;

  Product part = whole;
  for (uint64_t left = batch.which; left != 0; left &= left - 1) {
    const int index = std::countr_zero(left);
    for (int64_t k = 0; k < std::max<int64_t>(whole.depth, 1); k += kDepthBlock) {
      part.depth = std::min(kDepthBlock, whole.depth - k);
      part.a = whole.a + index * batch.a + k * whole.a_step;
      part.b = whole.b + index * batch.b + k * whole.b_step;
      part.c = whole.c + index * batch.c;
      part.add = whole.add || k > 0;
      // Packed panels lie in the order of their use. Fetching the next during all passes over this
      // one spreads the traffic that would otherwise stall the first pass.
      const int64_t block = packed ? part.depth * whole.b_step : 0;
      for (int64_t pass = 0; pass < passes; ++pass) {
        part.rows = min_rows + (pass < longer_passes ? 1 : 0);
        const int64_t fetched = pass * part.depth * 16;
        some_rows<kVectors>(part, fetched < block ? part.b + block + fetched : part.b);
        part.a += part.rows * whole.a_row;
        part.c += part.rows * whole.c_row;
      }
    }
  }
}

}  // namespace

VectorUnit describe() { return {kLanes, kPanelVectors}; }
void multiply_any(const Product& product, const Batch& batch) {
  multiply_panel<kPanelVectors>(product, batch);
}

}  // namespace unet::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unet::kernels::cpu {

HWY_EXPORT(describe);
HWY_EXPORT(multiply_any);

VectorUnit vector_unit() { return HWY_DYNAMIC_DISPATCH(describe)(); }
void multiply(const Product& product, const Batch& batch) {
  HWY_DYNAMIC_DISPATCH(multiply_any)(product, batch);
}

}  // namespace unet::kernels::cpu
#endif
