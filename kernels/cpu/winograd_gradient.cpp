// In each plane, the filter's gradient is dyᵀ · x summed over the tiles, which are transformed a
// slab at a time. The three ways to divide that work suit layers from the thinnest to the deepest.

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
/// Up to this many they stay in a core's own.
constexpr int64_t kMaxThinWeights = int64_t{64} * 64;
constexpr int64_t kMinParts = 16;
constexpr int64_t kMinPartTiles = 96;
constexpr int64_t kMaxParts = 128;
constexpr int64_t kThinSlab = 32;

class WeightGrad {
 public:
  WeightGrad(Device& device, const Padding& padding, const Source& x, ConstView dy, GradView dw)
      : device_(device), tiling_(Tiling::of(dy.shape, padding)), x_(x), dy_(dy), dw_(dw) {}

  void run() const {
    const int64_t weights = dw_.pitch * dy_.pitch;
    if (tiling_.count() >= kMinParts * kMinPartTiles && weights <= kMaxThinWeights) {
      by_parts();
    } else if (tiling_.count() >= kDepthBlock && weights <= kMaxShallowWeights) {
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
  };

  Planes x_layout(int64_t tiles) const { return Planes::layout(tiles, tile_row(dw_.pitch)); }
  Planes dy_layout(int64_t tiles) const { return Planes::layout(tiles, tile_row(dy_.pitch)); }

  /// `part` is counted from the slab's first tile.
  void transform(const Slab& slab, Range part) const {
    const Range range{slab.tiles.first + part.first, part.count};
    transform_input(tiling_, x_, range, slab.x.from_row(part.first));
    transform_output_grad(tiling_, dy_, range, slab.dy.from_row(part.first));
  }

  /// Some rows of the products in some planes, for the panel that begins at `first_column`.
  void multiply_into(const Planes& sums, const Slab& slab, uint64_t planes, Range rows,
                     int64_t first_column, bool add) const {
    const auto run = [&](uint64_t which, Interval columns, int64_t depth) {
      if (which == 0 || columns.empty() || (add && depth == 0)) return;
      multiply({.rows = rows.count,
                .depth = depth,
                .width = columns.size(),
                .a = slab.dy.data + rows.first,
                .a_row = 1,
                .a_step = slab.dy.row,
                .b = slab.x.data + first_column + columns.first,
                .b_step = slab.x.row,
                .c = sums.data + columns.first,
                .add = add,
                .c_row = sums.row},
               {which, slab.dy.plane, slab.x.plane, sums.plane});
    };
    const int64_t doubled = std::clamp<int64_t>(x_.split() - first_column, 0, sums.row);
    const uint64_t sparse = doubled > 0 ? planes & ~kDoubledPlanes : 0;
    run(planes & ~sparse, {0, sums.row}, slab.tiles.count);
    run(sparse, {0, doubled}, 0);
    run(sparse, {doubled, sums.row}, slab.tiles.count);
  }

  /// All threads transform each slab, before it is visited.
  template <class Visit>
  void each_slab(int64_t size, const Visit& visit) const {
    const Scratch x_tiles = Scratch::shared(device_, x_layout(size).floats());
    const Scratch dy_tiles = Scratch::shared(device_, dy_layout(size).floats());
    if (!device_.runs_kernels()) return;

    for (int64_t index = 0; index < ceil_div(tiling_.count(), size); ++index) {
      const Slab slab{block_of(index, size, tiling_.count()), x_layout(size).at(x_tiles.data()),
                      dy_layout(size).at(dy_tiles.data())};
      const int64_t step = std::clamp<int64_t>(slab.tiles.count / device_.pool().size() / 2, 1, 4);
      device_.pool().for_each(ceil_div(slab.tiles.count, step), [&](int64_t task, int /*thread*/) {
        transform(slab, block_of(task, step, slab.tiles.count));
      });
      visit(slab);
    }
  }

  /// The planes of sums for all of dw, a panel after the other.
  struct Sums {
    Panels panels;
    int64_t rows;

    int64_t plane() const { return spread(rows * panels.total_width()); }
    Planes of(int64_t panel, float* memory) const {
      return {memory + rows * panels.first(panel), plane(), panels.width(panel)};
    }
  };

  /// For thin layers: a task has a part of the tiles, which never leave its core's cache, and a
  /// gradient of its own. The shapes fix the parts, and their gradients are added in order.
  void by_parts() const {
    const int64_t parts = std::min(tiling_.count() / kMinPartTiles, kMaxParts);
    const Sums layout{Panels(dw_.pitch), dy_.shape.c};
    const Range rows{0, layout.rows};
    const int64_t floats = dw_.pixel(layout.rows, 0, 0) * dw_.pitch;
    const Scratch x_tiles = Scratch::per_thread(device_, x_layout(kThinSlab).floats());
    const Scratch dy_tiles = Scratch::per_thread(device_, dy_layout(kThinSlab).floats());
    const Scratch sums = Scratch::per_thread(device_, kPlanes * layout.plane());
    const Scratch gradients = Scratch::shared(device_, parts * floats);
    if (!device_.runs_kernels()) return;

    device_.pool().for_each(parts, [&](int64_t part, int thread) {
      const Interval own = Interval{0, tiling_.count()}.part(part, parts);
      const int64_t slabs = ceil_div(own.size(), kThinSlab);
      for (int64_t index = 0; index < slabs; ++index) {
        const Interval tiles = own.part(index, slabs);
        const Slab slab{{tiles.first, tiles.size()},
                        x_layout(kThinSlab).at(x_tiles.data(thread)),
                        dy_layout(kThinSlab).at(dy_tiles.data(thread))};
        transform(slab, {0, tiles.size()});
        for (int64_t panel = 0; panel < layout.panels.count(); ++panel) {
          multiply_into(layout.of(panel, sums.data(thread)), slab, kAllPlanes, rows,
                        layout.panels.first(panel), index > 0);
        }
      }
      const View gradient(reinterpret_cast<std::byte*>(gradients.data() + part * floats), dw_.shape,
                          dw_.dtype);
      for (int64_t panel = 0; panel < layout.panels.count(); ++panel) {
        transform_filter_grad(layout.of(panel, sums.data(thread)), rows, layout.panels.first(panel),
                              {gradient, GradMode::kOverwrite});
      }
    });
    device_.pool().for_each(layout.rows, [&](int64_t row, int /*thread*/) {
      const Interval mine = Interval{0, floats}.part(row, layout.rows);
      float* const total = dw_.as<float>();
      if (!dw_.adds()) std::fill(total + mine.first, total + mine.end, 0.0F);
      for (int64_t part = 0; part < parts; ++part) {
        const float* const more = gradients.data() + part * floats;
        for (int64_t i = mine.first; i < mine.end; ++i) total[i] += more[i];
      }
    });
  }

  /// For many tiles and few channels: a task has a plane, or some of its rows, so a slab is read
  /// once. The sums are transformed back at the very end.
  void by_planes() const {
    const int threads = device_.options().threads;
    const int64_t outputs = dy_.shape.c;
    const Sums layout{Panels(dw_.pitch), outputs};
    const Panels& panels = layout.panels;
    const int64_t block = even_block(
        outputs, std::max(outputs / ceil_div(int64_t{2} * threads, kPlanes), kMicroRows));
    const int64_t blocks = ceil_div(outputs, block);
    const Scratch sums = Scratch::shared(device_, kPlanes * layout.plane());

    each_slab(kDepthBlock * ceil_div(threads, 16), [&](const Slab& slab) {
      device_.pool().for_each(kPlanes * blocks, [&](int64_t task, int /*thread*/) {
        const Range rows = block_of(task % blocks, block, outputs);
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          multiply_into(layout.of(panel, sums.data()).from_row(rows.first), slab,
                        uint64_t{1} << (task / blocks), rows, panels.first(panel),
                        slab.tiles.first > 0);
        }
      });
    });
    if (!device_.runs_kernels()) return;
    device_.pool().for_each(outputs, [&](int64_t row, int /*thread*/) {
      for (int64_t panel = 0; panel < panels.count(); ++panel) {
        transform_filter_grad(layout.of(panel, sums.data()).from_row(row), {row, 1},
                              panels.first(panel), dw_);
      }
    });
  }

  /// For deep layers: a task has a block of dw through all planes, and transforms it back at once,
  /// so the 36 planes of sums never exist whole.
  void by_blocks() const {
    const Division division(dy_.shape.c, kGradientRows, dw_.pitch, Division::kPanel,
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
        multiply_into(products, slab, kAllPlanes, rows, columns.first, false);
        transform_filter_grad(products, rows, columns.first, target);
      });
    });
  }

  Device& device_;
  Tiling tiling_;
  Source x_;
  ConstView dy_;
  GradView dw_;
};

}  // namespace

void winograd_weight_grad(Device& device, const Padding& padding, const Source& x, ConstView dy,
                          GradView dw) {
  WeightGrad(device, padding, x, dy, dw).run();
}

}  // namespace unet::kernels::cpu
