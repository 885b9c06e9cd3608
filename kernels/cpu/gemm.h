#pragma once

#include <algorithm>
#include <cstdint>

#include "core/shape.h"

namespace unet::kernels::cpu {

/// The micro-kernel keeps this many rows of a panel in registers, and twice as many of one that is
/// at most half as wide as it could be.
inline constexpr int64_t kMicroRows = 6;

/// The shape of the micro-kernel on this CPU: 6×64 with AVX-512, 6×16 with AVX2.
struct VectorUnit {
  int64_t lanes;
  int64_t panel_vectors;

  /// Narrow vectors count by the pack, so that no pack of channels is cut.
  VectorUnit in_packs() const {
    return lanes >= kPackSize ? *this : VectorUnit{kPackSize, lanes * panel_vectors / kPackSize};
  }
};

VectorUnit vector_unit();

/// Columns cut into panels of whole vectors, as evenly as can be: 7 vectors make 3 + 4.
class Panels {
 public:
  /// They are narrower than the micro-kernel if that is the way to have `min`.
  explicit Panels(int64_t columns, int64_t min = 1)
      : unit_(vector_unit().in_packs()),
        vectors_(ceil_div(columns, unit_.lanes)),
        count_(std::max(ceil_div(vectors_, unit_.panel_vectors), std::min(min, vectors_))) {}

  int64_t count() const { return count_; }
  int64_t first(int64_t panel) const { return vectors_ * panel / count_ * unit_.lanes; }
  int64_t width(int64_t panel) const { return first(panel + 1) - first(panel); }
  int64_t widest() const { return ceil_div(vectors_, count_) * unit_.lanes; }
  int64_t total_width() const { return vectors_ * unit_.lanes; }

 private:
  VectorUnit unit_;
  int64_t vectors_;
  int64_t count_;
};

/// C = A · B, or C += A · B, for one panel of B and C. A's elements are broadcast one at a time, so
/// it may lie either way round and needs no packing.
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t width;  ///< Of a panel.

  const float* a;  ///< A[row, k] is a[row · a_row + k · a_step].
  int64_t a_row;
  int64_t a_step;
  const float* b;  ///< B[k, column] is b[k · b_step + column].
  int64_t b_step;
  float* c;  ///< C[row, column] is c[row · c_row + column].
  bool add = false;
  int64_t c_row = width;
};

/// Up to 64 products of one shape, whose operands lie so many floats apart.
struct Batch {
  uint64_t which = 1;  ///< A bit for each that is to be computed.
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
};

/// B's share of a pass over the rows: 32 KiB with AVX-512, so that it stays in L1.
inline constexpr int64_t kDepthBlock = 128;

/// Each element's sum runs in an order that depends on `depth` alone, and is the same if it is
/// added up over several calls that each begin at a multiple of kDepthBlock.
void multiply(const Product& product, const Batch& batch = {});

/// A distance between rows of `floats` that is an odd number of cache lines. Rows a power of two
/// apart would all fall into a few sets of the cache.
constexpr int64_t spread(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

}  // namespace unet::kernels::cpu
