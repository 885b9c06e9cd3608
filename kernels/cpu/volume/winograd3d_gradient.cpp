// At each point of each plane, the filter's gradient is dyᵀ · x summed over the tiles. All threads
// transform a block of columns, which stays in the last cache, and then each takes a plane of it.

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/volume/columns.h"
#include "kernels/cpu/volume/winograd3d.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels::cpu {
namespace {

/// The slices of a column that a task transforms.
constexpr int64_t kTaskSlices = 24;
/// The output channels whose products are taken back along the depth together.
constexpr int64_t kOutputRows = 6 * kMicroRows;

/// Each block adds to all the sums, which deep layers have more of to pay for.
int64_t summed_rows(int64_t inputs, int64_t outputs) {
  return inputs * outputs <= int64_t{128} * 64 ? kDepthBlock / 2 : kDepthBlock;
}

/// One of the two operands, on its way to the points.
struct Side {
  Side(Device& device, const Columns& columns, Operand operand, const ConstView& slices)
      : operand(operand),
        slices(slices),
        floats(Panels(slices.pitch).total_width()),
        plane_layout(columns.layout(tile_row(floats))),
        point_layout(Planes::layout(columns.max_rows(), plane_layout.row)),
        plane_memory(Scratch::shared(device, plane_layout.floats())),
        point_memory(Scratch::per_thread(device, point_floats(point_layout))) {}

  Planes planes() const { return plane_layout.at(plane_memory.data()); }
  Planes expand(const Columns::Block& block, int64_t plane, int thread) const {
    const Planes points = point_layout.at(point_memory.data(thread));
    Columns::expand(operand, block, planes(), plane, floats, points);
    return points;
  }

  Operand operand;
  ConstView slices;
  int64_t floats;
  Planes plane_layout, point_layout;
  Scratch plane_memory, point_memory;
};

}  // namespace

void winograd3d_weight_grad(Device& device, Extent slice, int64_t front, ConstView x, ConstView dy,
                            GradView dw) {
  const Columns columns(x.shape, dy.shape, slice, front, summed_rows(x.pitch, dy.pitch));
  const Side inputs(device, columns, Operand::kInput, as_slices(x, slice));
  const Side outputs(device, columns, Operand::kOutput, as_slices(dy, slice));
  const Panels panels(x.pitch);
  const int64_t step = even_block(dy.shape.c, kOutputRows);
  const int64_t steps = ceil_div(dy.shape.c, step);
  // With more threads than planes, they share out a plane's output channels.
  const int64_t shares = std::min(ceil_div(device.options().threads, kPlanes), steps);

  const Planes sum_layout = Planes::layout(dy.shape.c * kDepthTaps, inputs.floats);
  const Planes product_layout = Planes::layout(step, inputs.floats);
  const Scratch sum_memory = Scratch::shared(device, sum_layout.floats());
  const Scratch products = Scratch::per_thread(device, point_floats(product_layout));
  if (!device.runs_kernels()) return;

  const Planes sums = sum_layout.at(sum_memory.data());
  for (int64_t index = 0; index < columns.blocks(); ++index) {
    const Columns::Block block = columns.block(index);
    const int64_t pieces = ceil_div(block.slices.size(), kTaskSlices);
    device.pool().for_each(2 * pieces * block.columns.size(), [&](int64_t task, int /*thread*/) {
      const int64_t piece = task / block.columns.size();
      const Side& side = piece < pieces ? inputs : outputs;
      const Interval all{0, block.slices_of(side.operand).size()};
      columns.transform(side.operand, side.slices, block, task % block.columns.size(),
                        all.part(piece % pieces, pieces), side.planes());
    });

    device.pool().for_each(kPlanes * shares, [&](int64_t task, int thread) {
      const int64_t plane = task / shares;
      const Planes a = outputs.expand(block, plane, thread);
      const Planes b = inputs.expand(block, plane, thread);
      const Planes c = product_layout.at(products.data(thread));
      const Interval mine = Interval{0, steps}.part(task % shares, shares);
      for (int64_t at = mine.first; at < mine.end; ++at) {
        const Range rows = block_of(at, step, dy.shape.c);
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          multiply({.rows = rows.count,
                    .depth = block.rows(),
                    .width = panels.width(panel),
                    .a = a.data + rows.first,
                    .a_row = 1,
                    .a_step = a.row,
                    .b = b.data + panels.first(panel),
                    .b_step = b.row,
                    .c = c.data + panels.first(panel),
                    .c_row = c.row},
                   {kAllPoints, a.plane, b.plane, c.plane});
        }
        float* const taps = sums.from_row(rows.first * kDepthTaps).data + plane * sums.plane;
        from_points(Operand::kFilter, c, {taps, sums.row, sums.row, {0, rows.count * kDepthTaps}},
                    index > 0);
      }
    });
  }

  device.pool().for_each(dy.shape.c, [&](int64_t row, int /*thread*/) {
    for (int64_t tap = 0; tap < kDepthTaps; ++tap) {
      transform_filter_grad(sums.from_row(row * kDepthTaps + tap), {row, 1}, 0,
                            {dw.part(dw.pixel(0, tap, 0), dw.shape), dw.mode});
    }
  });
}

}  // namespace unet::kernels::cpu
