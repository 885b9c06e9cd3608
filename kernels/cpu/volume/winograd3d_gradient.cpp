// In each plane, the filter's gradient is dyᵀ · x summed over the tiles. A task has a square of the
// filter's channels and a part of the columns, which it transforms for itself: three taps make the
// product long enough to pay for that, and nothing leaves the core's own cache.

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/volume/columns.h"
#include "kernels/cpu/volume/winograd3d.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels::cpu {
namespace {

// For an L2 of 1 MiB: a square's sums are 432 KiB, and a block's tiles about as much.
constexpr int64_t kSquareSide = 32;
constexpr int64_t kSummedRows = 48;

constexpr int64_t kWantedTasks = 32;
constexpr int64_t kMinPartBlocks = 4;

class VolumeWeightGrad {
 public:
  VolumeWeightGrad(Device& device, Extent slice, int64_t front, ConstView x, ConstView dy)
      : columns_(x.shape, dy.shape, slice, front, kSummedRows),
        x_(as_slices(x, slice)),
        dy_(as_slices(dy, slice)),
        x_tiles_(Scratch::per_thread(device, tile_layout(kSquareSide).floats())),
        dy_tiles_(Scratch::per_thread(device, tile_layout(kSquareSide).floats())),
        sums_(Scratch::per_thread(device, sum_layout(kSquareSide).floats())) {}

  int64_t squares() const { return across() * ceil_div(dy_.shape.c, kSquareSide); }
  int64_t blocks() const { return columns_.blocks(); }

  void sum_into(const GradView& dw, int64_t square, Interval blocks, int thread) const {
    const Range inputs = block_of(square % across(), kSquareSide, x_.shape.c);
    const Range outputs = block_of(square / across(), kSquareSide, dy_.shape.c);
    const Planes x = tile_layout(Panels(inputs.count).total_width()).at(x_tiles_.data(thread));
    const Planes dy = tile_layout(kSquareSide).at(dy_tiles_.data(thread));
    const Planes sums = sum_layout(x.row).at(sums_.data(thread));
    const Panels panels(sums.row);

    for (int64_t index = blocks.first; index < blocks.end; ++index) {
      const Columns::Block block = columns_.block(index);
      columns_.transform(x_.channels(inputs.first, inputs.count), block, x);
      const int64_t rows = transform_dy(outputs, block, dy);
      for (int64_t plane = 0; plane < kPlanes; ++plane) {
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          multiply({.rows = outputs.count,
                    .depth = rows,
                    .width = panels.width(panel),
                    .a = dy.data + plane * dy.plane,
                    .a_row = 1,
                    .a_step = dy.row,
                    .b = x.data + plane * x.plane + panels.first(panel),
                    .b_step = x.row,
                    .c = sums.data + plane * sums.plane + panels.first(panel),
                    .add = index > blocks.first,
                    .c_row = sums.row});
        }
      }
    }

    for (int64_t row = 0; row < outputs.count; ++row) {
      for (int64_t tap = 0; tap < kDepthTaps; ++tap) {
        transform_filter_grad({sums.from_row(row).data + tap * x.row, sums.plane, x.row},
                              {outputs.first + row, 1}, inputs.first,
                              {dw.part(dw.pixel(0, tap, 0), dw.shape), dw.mode});
      }
    }
  }

 private:
  int64_t across() const { return ceil_div(x_.shape.c, kSquareSide); }
  Planes tile_layout(int64_t width) const { return Planes::layout(columns_.max_rows(), width); }
  static Planes sum_layout(int64_t width) {
    return Planes::layout(kSquareSide, kDepthTaps * width);
  }

  /// Returns the number of rows. Zeros between the columns keep each beside its column of x.
  int64_t transform_dy(Range channels, const Columns::Block& block, const Planes& out) const {
    for (int64_t index = 0; index < block.columns.size(); ++index) {
      const Planes own = out.from_row(index * block.pitch);
      transform_output_grad(columns_.tiling(), dy_.channels(channels.first, channels.count),
                            columns_.tiles_of(block, block.columns.first + index), own);
      if (index + 1 < block.columns.size()) zero_rows(own, {block.slices.size(), block.pitch});
    }
    return (block.columns.size() - 1) * block.pitch + block.slices.size();
  }

  Columns columns_;
  ConstView x_, dy_;
  Scratch x_tiles_, dy_tiles_, sums_;
};

}  // namespace

void winograd3d_weight_grad(Device& device, Extent slice, int64_t front, ConstView x, ConstView dy,
                            GradView dw) {
  const VolumeWeightGrad pass(device, slice, front, x, dy);
  // The shapes fix the parts. The first goes to dw, and the others are added to it in order.
  const int64_t squares = pass.squares();
  const int64_t parts =
      std::max<int64_t>(std::min(kWantedTasks / squares, pass.blocks() / kMinPartBlocks), 1);
  const Scratch others = Scratch::shared(device, (parts - 1) * dw.elements());
  if (!device.runs_kernels()) return;

  const auto gradient_of = [&](int64_t part) {
    if (part == 0) return dw;
    auto* const memory = reinterpret_cast<std::byte*>(others.data() + (part - 1) * dw.elements());
    return GradView({memory, dw.shape, dw.dtype}, GradMode::kOverwrite);
  };
  device.pool().for_each(parts * squares, [&](int64_t task, int thread) {
    const int64_t part = task / squares;
    pass.sum_into(gradient_of(part), task % squares, Interval{0, pass.blocks()}.part(part, parts),
                  thread);
  });
  if (parts == 1) return;

  const int64_t floats = dw.pixel(1, 0, 0) * dw.pitch;
  device.pool().for_each(dy.shape.c, [&](int64_t row, int /*thread*/) {
    float* const total = dw.as<float>() + row * floats;
    for (int64_t part = 1; part < parts; ++part) {
      const float* const more = gradient_of(part).as<float>() + row * floats;
      for (int64_t i = 0; i < floats; ++i) total[i] += more[i];
    }
  });
}

}  // namespace unet::kernels::cpu
