#include "kernels/cpu/volume/columns.h"

#include <algorithm>

namespace unet::kernels::cpu {

Columns::Columns(const Shape& input, const Shape& output, Extent slice, int64_t front,
                 int64_t max_rows)
    : volumes_(output.n),
      input_depth_(input.h),
      output_depth_(output.h),
      front_(front),
      tiling_(Tiling::of({output.n * output.h, slice.h, slice.w}, Padding::all(1))),
      runs_(ceil_div(output.h, max_rows)),
      groups_(ceil_div(volumes_ * places(), max_rows / ceil_div(output.h, runs_))) {
  tiling_.through_images = true;
}

Columns::Block Columns::block(int64_t index) const {
  const Interval slices = Interval{0, output_depth_}.part(index / groups_, runs_);
  // One row of zeros can end a column and begin the next.
  const bool shares_zeros = front_ == 1 && slices.size() == input_depth_;
  return {Interval{0, volumes_ * places()}.part(index % groups_, groups_), slices,
          slices.size() + (shares_zeros ? 1 : kDepthTaps - 1)};
}

int64_t Columns::max_rows() const {
  const Block largest = block(0);
  return largest.columns.size() * (largest.slices.size() + kDepthTaps - 1);
}

Range Columns::tiles_of(const Block& block, int64_t column) const {
  return {column % places() * tiling_.images + column / places() * output_depth_ +
              block.slices.first,
          block.slices.size()};
}

void Columns::transform(const ConstView& x, const Block& block, const Planes& out) const {
  Tiling tiling = tiling_;
  tiling.images = x.shape.n;
  const Interval under{block.slices.first - front_, block.slices.end - front_ + kDepthTaps - 1};
  const Interval real = under.within({0, input_depth_});
  const Interval rows = real.from(under.first);
  for (int64_t index = 0; index < block.columns.size(); ++index) {
    const int64_t column = block.columns.first + index;
    const int64_t first = column % places() * tiling.images + column / places() * input_depth_;
    const Planes own = out.from_row(index * block.pitch);
    zero_rows(own, {0, rows.first});
    transform_input(tiling, {x}, {first + real.first, real.size()}, own.from_row(rows.first));
    zero_rows(own, {rows.end, under.size()});
  }
}

void zero_rows(const Planes& planes, Interval rows) {
  if (rows.empty()) return;
  for (int64_t plane = 0; plane < kPlanes; ++plane) {
    std::fill_n(planes.from_row(rows.first).data + plane * planes.plane, rows.size() * planes.row,
                0.0F);
  }
}

}  // namespace unet::kernels::cpu
