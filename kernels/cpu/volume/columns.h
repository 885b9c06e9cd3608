#pragma once

#include "core/view.h"
#include "kernels/cpu/winograd_transforms.h"

namespace unet::kernels::cpu {

/// The taps of a 3×3×3 filter along the depth.
inline constexpr int64_t kDepthTaps = 3;

/// The output of a 3×3×3 convolution cut into columns: a tile's place, through a run of slices.
///
/// A transformed column has a row for each slice, with no gaps. So the three slices under an output
/// are one row of thrice the length, which overlaps the next output's: each slice is transformed
/// once, and all three taps are one product.
class Columns {
 public:
  /// Columns that are transformed together.
  struct Block {
    Interval columns;  ///< Counted through the whole batch.
    Interval slices;
    int64_t pitch;  ///< The rows from one column to the next.
  };

  /// `front` is the input's padding along the depth. A block has up to about `max_rows`.
  Columns(const Shape& input, const Shape& output, Extent slice, int64_t front, int64_t max_rows);

  const Tiling& tiling() const { return tiling_; }
  int64_t blocks() const { return runs_ * groups_; }
  Block block(int64_t index) const;
  /// That a block's transformed input can have.
  int64_t max_rows() const;

  /// A column's tiles in the output, as tiling() numbers them.
  Range tiles_of(const Block& block, int64_t column) const;

  /// Bᵀ x B of the slices under a block, with zeros for the padding. x is a batch of slices, and
  /// the rows of `out` are its channels in whole vectors.
  void transform(const ConstView& x, const Block& block, const Planes& out) const;

 private:
  int64_t places() const { return tiling_.down * tiling_.across; }

  int64_t volumes_, input_depth_, output_depth_, front_;
  Tiling tiling_;
  int64_t runs_, groups_;
};

/// In all planes.
void zero_rows(const Planes& planes, Interval rows);

}  // namespace unet::kernels::cpu
