#pragma once

#include "core/view.h"
#include "kernels/cpu/winograd_transforms.h"

namespace unet::kernels::cpu {

/// The taps of a 3×3×3 filter along the depth.
inline constexpr int64_t kDepthTaps = 3;

/// A Batch of one product for each point.
inline constexpr uint64_t kAllPoints = (uint64_t{1} << kPoints) - 1;

/// Of Planes that hold a matrix for each point along the depth.
inline int64_t point_floats(const Planes& points) { return kPoints * points.plane; }

/// The output of a 3×3×3 convolution cut into columns: a tile's place, through a run of slices.
///
/// Each slice of a column is transformed once, to a row in each of the 36 planes. The transform
/// along the depth follows a plane at a time, just before the products, so its results, which are
/// half as many again, never leave the nearest caches.
class Columns {
 public:
  /// Columns that are transformed together.
  struct Block {
    Interval columns;  ///< Counted through the whole batch.
    Interval slices;   ///< Of the output.
    Interval inputs;   ///< The slices under those.
    int64_t skipped;   ///< The padding before the first input.

    /// Along the depth of one column.
    int64_t tiles() const { return ceil_div(slices.size(), kTileSize); }
    /// Of each point's product.
    int64_t rows() const { return columns.size() * tiles(); }
    const Interval& slices_of(Operand operand) const {
      return operand == Operand::kInput ? inputs : slices;
    }
  };

  /// `front` is the input's padding along the depth. A block's products have up to `max_rows`.
  Columns(const Shape& input, const Shape& output, Extent slice, int64_t front, int64_t max_rows);

  int64_t blocks() const { return runs_ * groups_; }
  Block block(int64_t index) const;
  /// Of any block's products.
  int64_t max_rows() const { return block(0).rows(); }
  /// The planes that hold either operand of any block, column after column.
  Planes layout(int64_t row) const;

  /// Transforms some slices, counted from the block's first, of one of its columns. `volumes` is x
  /// or dy, as a batch of slices.
  void transform(Operand operand, const ConstView& volumes, const Block& block, int64_t column,
                 Interval slices, const Planes& planes) const;
  /// The way back, for one panel of all columns.
  void transform_sums(const Block& block, const Planes& sums, int64_t first_channel,
                      const Target& y) const;

  /// From one plane of all columns to its points, and back.
  static void expand(Operand operand, const Block& block, const Planes& planes, int64_t plane,
                     int64_t floats, const Planes& points);
  static void reduce(const Block& block, const Planes& points, const Planes& sums, int64_t plane);

 private:
  int64_t places() const { return tiling_.down * tiling_.across; }
  Tiling tiling_of(Operand operand) const;
  Range tiles_of(Operand operand, const Block& block, int64_t column, Interval slices) const;

  int64_t volumes_, input_depth_, output_depth_, front_;
  Tiling tiling_;
  int64_t runs_, groups_;
};

}  // namespace unet::kernels::cpu
