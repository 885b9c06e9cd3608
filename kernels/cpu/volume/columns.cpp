#include "kernels/cpu/volume/columns.h"

#include <algorithm>

namespace unet::kernels::cpu {

Columns::Columns(const Shape& input, const Shape& output, Extent slice, int64_t front,
                 int64_t max_rows)
    : volumes_(output.n),
      input_depth_(input.h),
      output_depth_(output.h),
      front_(front),
      tiling_(Tiling::of({1, slice.h, slice.w}, Padding::all(1))),
      runs_(ceil_div(output.h, kTileSize * max_rows)),
      groups_(ceil_div(volumes_ * places(), max_rows / ceil_div(output.h, kTileSize * runs_))) {}

Columns::Block Columns::block(int64_t index) const {
  const Interval tiles =
      Interval{0, ceil_div(output_depth_, kTileSize)}.part(index / groups_, runs_);
  const Interval slices{tiles.first * kTileSize, std::min(tiles.end * kTileSize, output_depth_)};
  const Interval under = Interval{slices.first, slices.end + kDepthTaps - 1}.from(front_);
  const Interval inputs = under.within({0, input_depth_});
  return {Interval{0, volumes_ * places()}.part(index % groups_, groups_), slices, inputs,
          inputs.first - under.first};
}

Planes Columns::layout(int64_t row) const {
  const Block largest = block(0);
  return Planes::layout(largest.columns.size() * (largest.slices.size() + kDepthTaps - 1), row);
}

Tiling Columns::tiling_of(Operand operand) const {
  Tiling tiling = tiling_;
  tiling.images = volumes_ * (operand == Operand::kInput ? input_depth_ : output_depth_);
  tiling.through_images = true;
  return tiling;
}

Range Columns::tiles_of(Operand operand, const Block& block, int64_t column,
                        Interval slices) const {
  const int64_t depth = operand == Operand::kInput ? input_depth_ : output_depth_;
  const int64_t place = (block.columns.first + column) % places();
  const int64_t volume = (block.columns.first + column) / places();
  return {(place * volumes_ + volume) * depth + block.slices_of(operand).first + slices.first,
          slices.size()};
}

void Columns::transform(Operand operand, const ConstView& volumes, const Block& block,
                        int64_t column, Interval slices, const Planes& planes) const {
  const Range tiles = tiles_of(operand, block, column, slices);
  const Planes out = planes.from_row(column * block.slices_of(operand).size() + slices.first);
  if (operand == Operand::kInput) {
    transform_input(tiling_of(operand), {volumes}, tiles, out);
  } else {
    transform_output_grad(tiling_of(operand), volumes, tiles, out);
  }
}

void Columns::transform_sums(const Block& block, const Planes& sums, int64_t first_channel,
                             const Target& y) const {
  const int64_t slices = block.slices.size();
  for (int64_t column = 0; column < block.columns.size(); ++column) {
    transform_output(tiling_of(Operand::kOutput), sums.from_row(column * slices),
                     tiles_of(Operand::kOutput, block, column, {0, slices}), first_channel, y);
  }
}

void Columns::expand(Operand operand, const Block& block, const Planes& planes, int64_t plane,
                     int64_t floats, const Planes& points) {
  const int64_t slices = block.slices_of(operand).size();
  const int64_t skipped = operand == Operand::kInput ? block.skipped : 0;
  for (int64_t column = 0; column < block.columns.size(); ++column) {
    float* const rows = planes.from_row(column * slices).data + plane * planes.plane;
    to_points(operand, {rows, planes.row, floats, {skipped, skipped + slices}}, block.tiles(),
              points.from_row(column * block.tiles()));
  }
}

void Columns::reduce(const Block& block, const Planes& points, const Planes& sums, int64_t plane) {
  const int64_t slices = block.slices.size();
  for (int64_t column = 0; column < block.columns.size(); ++column) {
    float* const rows = sums.from_row(column * slices).data + plane * sums.plane;
    from_points(Operand::kOutput, points.from_row(column * block.tiles()),
                {rows, sums.row, sums.row, {0, slices}});
  }
}

}  // namespace unet::kernels::cpu
