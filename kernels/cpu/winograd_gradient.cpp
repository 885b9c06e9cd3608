// In each plane, the filter's gradient is dyᵀ · x summed over the tiles. They are taken a slab at a
// time: all threads transform the slab, and then each multiplies a part of its own. No sum is split
// between threads.

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/winograd.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kGradientRows = 54;
/// Up to this many weights a tap, the 36 planes of sums stay in the last cache.
constexpr int64_t kMaxShallowWeights = int64_t{512} * 512;

class WeightGrad {
 public:
  WeightGrad(Device& device, const Padding& padding, ConstView x, ConstView dy, GradView dw)
      : device_(device), tiling_(Tiling::of(dy.shape, padding)), x_(x), dy_(dy), dw_(dw) {}

  void run() const {
    if (tiling_.count() >= kDepthBlock && x_.pitch * dy_.pitch <= kMaxShallowWeights) {
      by_planes();
    } else {
      by_blocks();
    }
  }

 private:
  /// Some tiles of both sides, transformed.
  struct Slab {
    Range tiles;
    Planes x, dy;

    /// Some rows and one panel of one plane's product.
    void multiply_into(float* sums, int64_t plane, Range rows, Range columns, bool add) const {
      multiply({.rows = rows.count,
                .depth = tiles.count,
                .width = columns.count,
                .a = dy[plane] + rows.first,
                .a_row = 1,
                .a_step = dy.row,
                .b = x[plane] + columns.first,
                .b_step = x.row,
                .c = sums,
                .add = add});
    }
  };

  template <class Visit>
  void each_slab(int64_t size, const Visit& visit) const {
    const Planes x_layout = Planes::layout(size, spread(x_.pitch));
    const Planes dy_layout = Planes::layout(size, spread(dy_.pitch));
    const Scratch x_tiles = Scratch::shared(device_, x_layout.floats());
    const Scratch dy_tiles = Scratch::shared(device_, dy_layout.floats());
    if (!device_.runs_kernels()) return;

    for (int64_t index = 0; index < ceil_div(tiling_.count(), size); ++index) {
      const Slab slab{block_of(index, size, tiling_.count()), x_layout.at(x_tiles.data()),
                      dy_layout.at(dy_tiles.data())};
      const int64_t step = std::clamp<int64_t>(slab.tiles.count / device_.pool().size() / 2, 1, 4);
      device_.pool().for_each(ceil_div(slab.tiles.count, step), [&](int64_t task, int /*thread*/) {
        const Range part = block_of(task, step, slab.tiles.count);
        const Range range{slab.tiles.first + part.first, part.count};
        transform_input(tiling_, x_, range, slab.x.from_row(part.first));
        transform_output_grad(tiling_, dy_, range, slab.dy.from_row(part.first));
      });
      visit(slab);
    }
  }

  /// For many tiles and few channels: a task has a plane, or some of its rows, so a slab is read
  /// once. The sums are transformed back at the very end.
  void by_planes() const {
    const int threads = device_.options().threads;
    const Panels panels(x_.pitch);
    const int64_t outputs = dy_.shape.c;
    const int64_t block = even_block(
        outputs, std::max(outputs / ceil_div(int64_t{2} * threads, kPlanes), kMicroRows));
    const int64_t blocks = ceil_div(outputs, block);
    const int64_t plane_floats = spread(outputs * panels.total_width());
    const Scratch sums = Scratch::shared(device_, kPlanes * plane_floats);
    const auto sums_of = [&](int64_t panel) {
      return Planes{sums.data() + outputs * panels.first(panel), plane_floats, panels.width(panel)};
    };

    each_slab(kDepthBlock * ceil_div(threads, 16), [&](const Slab& slab) {
      device_.pool().for_each(kPlanes * blocks, [&](int64_t task, int /*thread*/) {
        const Range rows = block_of(task % blocks, block, outputs);
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          slab.multiply_into(sums_of(panel).from_row(rows.first)[task / blocks], task / blocks,
                             rows, {panels.first(panel), panels.width(panel)},
                             slab.tiles.first > 0);
        }
      });
    });
    if (!device_.runs_kernels()) return;
    device_.pool().for_each(outputs, [&](int64_t row, int /*thread*/) {
      for (int64_t panel = 0; panel < panels.count(); ++panel)
        transform_filter_grad(sums_of(panel).from_row(row), {row, 1}, panels.first(panel), dw_);
    });
  }

  /// For deep layers: a task has a block of dw through all planes, and transforms it back at once,
  /// so the 36 planes of sums never exist whole.
  void by_blocks() const {
    const Division division(dy_.shape.c, kGradientRows, x_.pitch, Division::kPanel,
                            device_.options().threads);
    const Panels& panels = division.panels();
    const Scratch sums =
        Scratch::per_thread(device_, Planes::layout(division.block(), panels.widest()).floats());

    const int64_t slabs = ceil_div(tiling_.count(), kDepthBlock);
    each_slab(ceil_div(tiling_.count(), slabs), [&](const Slab& slab) {
      const GradView target(dw_, slab.tiles.first > 0 ? GradMode::kAdd : dw_.mode);
      device_.pool().for_each(division.tasks(), [&](int64_t task, int thread) {
        const int64_t panel = division.panels_of(task).first;
        const Range rows = division.rows_of(task);
        const Range columns{panels.first(panel), panels.width(panel)};
        const Planes products =
            Planes::layout(division.block(), columns.count).at(sums.data(thread));
        for (int64_t plane = 0; plane < kPlanes; ++plane)
          slab.multiply_into(products[plane], plane, rows, columns, false);
        transform_filter_grad(products, rows, columns.first, target);
      });
    });
  }

  Device& device_;
  Tiling tiling_;
  ConstView x_;
  ConstView dy_;
  GradView dw_;
};

}  // namespace

void winograd_weight_grad(Device& device, const Padding& padding, ConstView x, ConstView dy,
                          GradView dw) {
  WeightGrad(device, padding, x, dy, dw).run();
}

}  // namespace unet::kernels::cpu
