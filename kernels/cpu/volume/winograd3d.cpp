#include "kernels/cpu/volume/winograd3d.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/volume/columns.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kSliceTaps = 9;
/// The channels of a filter that are transformed at a time, which keeps their taps in L1.
constexpr int64_t kTapRows = 8;

/// A block reads all the filters from the last cache. Thin layers' are so small that it is better
/// to keep the block's own planes in L2.
int64_t block_rows(int64_t inputs, int64_t outputs) {
  return (inputs * outputs <= int64_t{64} * 32 ? 2 : 6) * kMicroRows;
}

/// The transformed filters, in the order of their use: by panel, plane and point.
class Filters {
 public:
  Filters(Device& device, const Filter& filter, int64_t depth, const Panels& panels)
      : panels_(panels),
        depth_(depth),
        memory_(Scratch::shared(device, panels.count() * panel_floats())) {
    const Scratch scratch = Scratch::per_thread(
        device, (kDepthTaps + kPoints) * kSliceTaps * kTapRows * panels.widest());
    if (!device.runs_kernels()) return;

    const int64_t chunks = ceil_div(depth, kTapRows);
    device.pool().for_each(panels.count() * chunks, [&](int64_t task, int thread) {
      const int64_t panel = task / chunks;
      const Range rows = block_of(task % chunks, kTapRows, depth);
      const Range columns{panels.first(panel), panels.width(panel)};
      const int64_t floats = rows.count * columns.count;
      const int64_t slice = kSliceTaps * floats;
      float* const taps = scratch.data(thread);
      for (int64_t tap = 0; tap < kDepthTaps * kSliceTaps; ++tap)
        filter.pack(tap, rows, columns, taps + tap * floats);

      const Planes points{taps + kDepthTaps * slice, slice, slice};
      to_points(Operand::kFilter, {taps, slice, slice, {0, kDepthTaps}}, 1, points);
      for (int64_t point = 0; point < kPoints; ++point) {
        transform_taps(points.data + point * points.plane, floats,
                       of(panel).from_row(point * depth + rows.first));
      }
    });
  }

  /// Each plane has its points' matrices one below the other.
  Planes of(int64_t panel) const {
    return Planes::layout(kPoints * depth_, panels_.width(panel))
        .at(memory_.data() + panel * panel_floats());
  }

 private:
  int64_t panel_floats() const {
    return Planes::layout(kPoints * depth_, panels_.widest()).floats();
  }

  Panels panels_;
  int64_t depth_;
  Scratch memory_;
};

}  // namespace

void winograd3d_convolve(Device& device, Extent slice, int64_t front, ConstView input,
                         const Filter& filter, const Epilogue& epilogue, View output) {
  const Columns columns(input.shape, output.shape, slice, front,
                        block_rows(input.pitch, output.pitch));
  // Where blocks are too few to go round, they share out their panels.
  const int64_t shares = ceil_div(device.options().threads, columns.blocks());
  const Panels panels(output.pitch, shares);
  const int64_t groups = std::min(shares, panels.count());
  const int64_t depth = depth_of(input.shape);
  const int64_t floats = Panels(input.pitch).total_width();

  const Filters filters(device, filter, depth, panels);
  const Planes tile_layout = columns.layout(tile_row(floats));
  const Planes point_layout = Planes::layout(columns.max_rows(), tile_layout.row);
  const auto product_layout = [&](int64_t width) {
    return Planes::layout(columns.max_rows(), width);
  };
  const Scratch tiles = Scratch::per_thread(device, tile_layout.floats());
  const Scratch points = Scratch::per_thread(device, point_floats(point_layout));
  const Scratch products =
      Scratch::per_thread(device, point_floats(product_layout(panels.widest())));
  const Scratch sums = Scratch::per_thread(device, columns.layout(panels.widest()).floats());
  if (!device.runs_kernels()) return;

  const View slices = as_slices(output, slice);
  const Target target{slices.shape, slices, epilogue};
  device.pool().for_each(columns.blocks() * groups, [&](int64_t task, int thread) {
    const Columns::Block block = columns.block(task / groups);
    const Planes x = tile_layout.at(tiles.data(thread));
    for (int64_t column = 0; column < block.columns.size(); ++column) {
      columns.transform(Operand::kInput, as_slices(input, slice), block, column,
                        {0, block.inputs.size()}, x);
    }

    const Interval mine = Interval{0, panels.count()}.part(task % groups, groups);
    for (int64_t panel = mine.first; panel < mine.end; ++panel) {
      const Planes a = point_layout.at(points.data(thread));
      const Planes b = filters.of(panel);
      const Planes c = product_layout(b.row).at(products.data(thread));
      const Planes y = columns.layout(b.row).at(sums.data(thread));
      for (int64_t plane = 0; plane < kPlanes; ++plane) {
        Columns::expand(Operand::kInput, block, x, plane, floats, a);
        multiply({.rows = block.rows(),
                  .depth = depth,
                  .width = b.row,
                  .a = a.data,
                  .a_row = a.row,
                  .a_step = 1,
                  .b = b.data + plane * b.plane,
                  .b_step = b.row,
                  .c = c.data},
                 {kAllPoints, a.plane, depth * b.row, c.plane});
        Columns::reduce(block, c, y, plane);
      }
      columns.transform_sums(block, y, panels.first(panel), target);
    }
  });
}

}  // namespace unet::kernels::cpu
