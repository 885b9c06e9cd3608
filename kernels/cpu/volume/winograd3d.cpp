#include "kernels/cpu/volume/winograd3d.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/volume/columns.h"
#include "kernels/cpu/winograd.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kSliceTaps = 9;

/// A block reads all the filters, which outgrow L2 from 64 channels on. With so many rows they
/// arrive from the last cache as fast as they are used.
constexpr int64_t kBlockRows = 48;

/// The transformed filters: for each panel and plane, the three taps' matrices one below the other.
class Filters {
 public:
  Filters(Device& device, const Filter& filter, int64_t channels, const Panels& panels)
      : panels_(panels),
        tap_rows_(Panels(channels).total_width()),
        memory_(Scratch::shared(device, kPlanes * depth() * panels.total_width())) {
    const Scratch taps = Scratch::per_thread(device, kSliceTaps * kFilterDepth * panels.widest());
    if (!device.runs_kernels()) return;

    const int64_t chunks = ceil_div(padded(channels), kFilterDepth);
    device.pool().for_each(panels.count() * chunks * kDepthTaps, [&](int64_t task, int thread) {
      const int64_t panel = task / kDepthTaps / chunks;
      const int64_t slice = task % kDepthTaps;
      const Range rows = block_of(task / kDepthTaps % chunks, kFilterDepth, padded(channels));
      const Range columns{panels.first(panel), panels.width(panel)};
      const int64_t floats = rows.count * columns.count;
      for (int64_t tap = 0; tap < kSliceTaps; ++tap)
        filter.pack(slice * kSliceTaps + tap, rows, columns, taps.data(thread) + tap * floats);

      const Planes own = of(panel).from_row(slice * tap_rows_);
      transform_taps(taps.data(thread), floats, own.from_row(rows.first));
      if (rows.first == 0) zero_rows(own, {padded(channels), tap_rows_});
    });
  }

  int64_t tap_rows() const { return tap_rows_; }
  int64_t depth() const { return kDepthTaps * tap_rows_; }
  Planes of(int64_t panel) const {
    return {memory_.data() + kPlanes * depth() * panels_.first(panel),
            depth() * panels_.width(panel), panels_.width(panel)};
  }

 private:
  Panels panels_;
  int64_t tap_rows_;
  Scratch memory_;
};

/// All of a block's columns use a piece of the filters while it is in L1.
void multiply_columns(const Columns::Block& block, const Planes& tiles, const Planes& filters,
                      const Planes& sums) {
  static_assert(kBlockRows < 64, "a Batch has a bit for each column");
  const Batch columns{.which = (uint64_t{1} << block.columns.size()) - 1,
                      .a = block.pitch * tiles.row,
                      .c = block.slices.size() * sums.row};
  const int64_t depth = kDepthTaps * tiles.row;
  for (int64_t plane = 0; plane < kPlanes; ++plane) {
    for (int64_t k = 0; k < depth; k += kDepthBlock) {
      multiply({.rows = block.slices.size(),
                .depth = std::min(kDepthBlock, depth - k),
                .width = sums.row,
                .a = tiles.data + plane * tiles.plane + k,
                .a_row = tiles.row,
                .a_step = 1,
                .b = filters.from_row(k).data + plane * filters.plane,
                .b_step = filters.row,
                .c = sums.data + plane * sums.plane,
                .add = k > 0},
               columns);
    }
  }
}

}  // namespace

void winograd3d_convolve(Device& device, Extent slice, int64_t front, ConstView input,
                         const Filter& filter, const Epilogue& epilogue, View output) {
  const Columns columns(input.shape, output.shape, slice, front, kBlockRows);
  // Where blocks are too few to go round, they share out their panels.
  const int64_t shares = ceil_div(device.options().threads, columns.blocks());
  const Panels panels(output.pitch, shares);
  const int64_t groups = std::min(shares, panels.count());

  const Filters filters(device, filter, input.shape.c, panels);
  const Planes tile_layout = Planes::layout(columns.max_rows(), filters.tap_rows());
  const Scratch tiles = Scratch::per_thread(device, tile_layout.floats());
  const Scratch sums =
      Scratch::per_thread(device, Planes::layout(kBlockRows, panels.widest()).floats());
  if (!device.runs_kernels()) return;

  const View slices = as_slices(output, slice);
  const Target target{slices.shape, slices, epilogue};
  device.pool().for_each(columns.blocks() * groups, [&](int64_t task, int thread) {
    const Columns::Block block = columns.block(task / groups);
    const Planes transformed = tile_layout.at(tiles.data(thread));
    columns.transform(as_slices(input, slice), block, transformed);

    const Interval mine = Interval{0, panels.count()}.part(task % groups, groups);
    for (int64_t panel = mine.first; panel < mine.end; ++panel) {
      const Planes products = Planes::layout(kBlockRows, panels.width(panel)).at(sums.data(thread));
      multiply_columns(block, transformed, filters.of(panel), products);
      for (int64_t index = 0; index < block.columns.size(); ++index) {
        transform_output(columns.tiling(), products.from_row(index * block.slices.size()),
                         columns.tiles_of(block, block.columns.first + index), panels.first(panel),
                         target);
      }
    }
  });
}

}  // namespace unet::kernels::cpu
