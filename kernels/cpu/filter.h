#pragma once

#include <cstdint>

#include "core/view.h"

namespace unet::kernels::cpu {

/// The channels that a product sums over. Four is the unit of packing; the extra ones are zeros.
constexpr int64_t depth_of(const Shape& activations) { return round_up(activations.c, 4); }

/// A half-open run of indices.
struct Range {
  int64_t first;
  int64_t count;
};

/// Weights as the B of a product: for each tap, a matrix from the channels read to those written.
struct Filter {
  enum Direction : uint8_t {
    kForward,   ///< From x's channels to y's.
    kBackward,  ///< From dy's to dx's. The taps are numbered from the opposite corner.
  };

  ConstView w;
  Direction direction;

  /// Copies part of one tap's matrix to out[depth.count][columns.count], with zeros past its last
  /// column. Both ranges are in multiples of four.
  void pack(int64_t tap, Range depth, Range columns, float* out) const;
};

}  // namespace unet::kernels::cpu
