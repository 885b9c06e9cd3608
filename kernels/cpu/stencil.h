#pragma once

#include <cstdint>
#include <vector>

#include "core/volume/volume.h"
#include "kernels/conv.h"
#include "kernels/cpu/filter.h"

namespace unet::kernels::cpu {

/// A set of a convolution's results that all use the same taps. An image counts as a volume of one
/// slice. Point p of the grid reads the input at p · read_stride + a tap's offset, and is written
/// to p · write_stride + origin.
struct Stencil {
  struct Tap {
    int64_t index;  ///< In the filter.
    Index3 offset;
  };

  int64_t batch = 0;
  Index3 input{}, grid{}, output{};
  std::vector<Tap> taps;
  Index3 read_stride{1, 1, 1};
  Index3 write_stride{1, 1, 1};
  Index3 origin{};

  static Stencil forward(const Convolution& conv, const Shape& x, const Shape& y);
  /// From dy to dx. The input pixels at one phase of the stride are reached by only some taps.
  /// Taking each phase apart spares multiplying by the zeros of an upsampled dy.
  static std::vector<Stencil> backward(const Convolution& conv, const Shape& x, const Shape& y);

  int64_t points() const { return batch * voxels_in(grid); }
  /// True if the input's rows already are the matrix.
  bool reads_in_place() const {
    return taps.size() == 1 && taps[0].offset == Index3{} && read_stride == Index3{1, 1, 1} &&
           grid == input;
  }

  /// The pixel at that place of item n, in a batch of that size.
  static constexpr int64_t pixel_at(const Index3& size, int64_t n, const Index3& at) {
    return ((n * size[0] + at[0]) * size[1] + at[1]) * size[2] + at[2];
  }

  /// Calls visit(row, n, point) for some of the grid's points, with rows from zero.
  template <class Visit>
  void each_point(Range points, const Visit& visit) const {
    const Index3 size = grid;
    const int64_t line = points.first / size[2];
    int64_t n = line / size[1] / size[0];
    Index3 at{line / size[1] % size[0], line % size[1], points.first % size[2]};
    for (int64_t row = 0; row < points.count; ++row) {
      visit(row, n, at);
      if (++at[2] < size[2]) continue;
      at[2] = 0;
      if (++at[1] < size[1]) continue;
      at[1] = 0;
      if (++at[0] < size[0]) continue;
      at[0] = 0;
      ++n;
    }
  }

  /// Writes a row for each point: the channels under each tap, or zeros outside. It moves four at a
  /// time, and so may write up to three zeros past a row's end.
  void gather(ConstView from, Range points, float* rows, int64_t row_step) const;
};

}  // namespace unet::kernels::cpu
