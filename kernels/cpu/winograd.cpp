#include "kernels/cpu/winograd.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/scratch.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kTaps = 9;

// Block sizes, for an L2 of 1 MiB and panels of 64 channels. 36 planes of 24 tiles by 104 channels
// are 360 KiB, and so are 36 planes of sums for 40 tiles.
constexpr int64_t kShallowTiles = 24;  // Tiles a block, up to kShallowDepth channels.
constexpr int64_t kShallowDepth = 128;
constexpr int64_t kDeepTiles = 48;
constexpr int64_t kTilesPerFilter = 66;  // When each block transforms the filters again.
constexpr int64_t kFilterDepth = 32;     // The channels of a filter transformed at a time.
constexpr int64_t kSlabTiles = 128;      // For the weight gradient.
constexpr int64_t kGradientRows = 54;

/// `count` items in the fewest blocks of at most `most`, all about equal and in whole
/// micro-kernels.
int64_t even_block(int64_t count, int64_t most) {
  return std::min(count, round_up(ceil_div(count, ceil_div(count, most)), kMicroRows));
}

Range block_of(int64_t index, int64_t size, int64_t count) {
  return {index * size, std::min(size, count - index * size)};
}

/// One convolution, and the steps that both ways of scheduling it are made of.
class Pass {
 public:
  Pass(Device& device, const Padding& padding, ConstView input, const Filter& filter,
       const Epilogue& epilogue, View output)
      : device_(device),
        tiling_(Tiling::of(output.shape, padding)),
        input_(input),
        filter_(filter),
        epilogue_(epilogue),
        output_(output),
        depth_(depth_of(input.shape)),
        panels_(output.pitch) {}

  /// Transforming makes the filters four times and the input 2.25 times as large. The smaller of
  /// the two is stored; the other is transformed in pieces that never leave the cache.
  void run() const {
    if (tiling_.count() >= output_.pitch) {
      stream_tiles();
    } else {
      stream_filters();
    }
  }

 private:
  void stream_tiles() const {
    // A block reads all the filters, so deep layers take more tiles to pay for that, even though
    // their tiles then outgrow L2.
    const int64_t block =
        even_block(tiling_.count(), depth_ <= kShallowDepth ? kShallowTiles : kDeepTiles);
    const Planes tile_layout = Planes::layout(block, spread(input_.pitch));
    const Planes sum_layout = Planes::layout(block, panels_.widest());

    const Scratch filters = Scratch::shared(device_, kPlanes * depth_ * panels_.total_width());
    const Scratch taps = Scratch::per_thread(device_, kTaps * kFilterDepth * panels_.widest());
    const Scratch tiles = Scratch::per_thread(device_, tile_layout.floats());
    const Scratch sums = Scratch::per_thread(device_, sum_layout.floats());
    if (!device_.runs_kernels()) return;

    const auto filter_planes = [&](int64_t panel) {
      return Planes{filters.data() + kPlanes * depth_ * panels_.first(panel),
                    depth_ * panels_.width(panel), panels_.width(panel)};
    };
    const int64_t chunks = ceil_div(depth_, kFilterDepth);
    device_.pool().for_each(panels_.count() * chunks, [&](int64_t task, int thread) {
      const Range depth = block_of(task % chunks, kFilterDepth, depth_);
      transform_filter(task / chunks, depth, taps.data(thread),
                       filter_planes(task / chunks).from_row(depth.first));
    });

    device_.pool().for_each(ceil_div(tiling_.count(), block), [&](int64_t task, int thread) {
      const Range range = block_of(task, block, tiling_.count());
      const Planes transformed = tile_layout.at(tiles.data(thread));
      transform_input(tiling_, input_, range, transformed);
      for (int64_t panel = 0; panel < panels_.count(); ++panel) {
        const Planes products = Planes::layout(block, panels_.width(panel)).at(sums.data(thread));
        multiply_planes(transformed, range.count, {0, depth_}, filter_planes(panel), products);
        transform_output(tiling_, products, range, panels_.first(panel), epilogue_, output_);
      }
    });
  }

  void stream_filters() const {
    const int64_t block = even_block(tiling_.count(), kTilesPerFilter);
    const Planes tile_layout = Planes::layout(tiling_.count(), spread(input_.pitch));

    const Scratch tiles = Scratch::shared(device_, tile_layout.floats());
    const Scratch taps = Scratch::per_thread(device_, kTaps * kFilterDepth * panels_.widest());
    const Scratch filters =
        Scratch::per_thread(device_, Planes::layout(kFilterDepth, panels_.widest()).floats());
    const Scratch sums =
        Scratch::per_thread(device_, Planes::layout(block, panels_.widest()).floats());
    if (!device_.runs_kernels()) return;

    const Planes transformed = tile_layout.at(tiles.data());
    device_.pool().for_each(tiling_.count(), [&](int64_t tile, int /*thread*/) {
      transform_input(tiling_, input_, {tile, 1}, transformed.from_row(tile));
    });

    const int64_t blocks = ceil_div(tiling_.count(), block);
    device_.pool().for_each(panels_.count() * blocks, [&](int64_t task, int thread) {
      const int64_t panel = task / blocks;
      const Range range = block_of(task % blocks, block, tiling_.count());
      const int64_t width = panels_.width(panel);
      const Planes products = Planes::layout(block, width).at(sums.data(thread));
      const Planes chunk = Planes::layout(kFilterDepth, width).at(filters.data(thread));
      for (int64_t index = 0; index < ceil_div(depth_, kFilterDepth); ++index) {
        const Range depth = block_of(index, kFilterDepth, depth_);
        transform_filter(panel, depth, taps.data(thread), chunk);
        multiply_planes(transformed.from_row(range.first), range.count, depth, chunk, products);
      }
      transform_output(tiling_, products, range, panels_.first(panel), epilogue_, output_);
    });
  }

  void transform_filter(int64_t panel, Range depth, float* taps, const Planes& out) const {
    const Range columns{panels_.first(panel), panels_.width(panel)};
    const int64_t floats = depth.count * columns.count;
    for (int64_t tap = 0; tap < kTaps; ++tap)
      filter_.pack(tap, depth, columns, taps + tap * floats);
    transform_taps(taps, floats, out);
  }

  /// The sums start afresh at the first channel, and are added to after it.
  static void multiply_planes(const Planes& tiles, int64_t count, Range depth,
                              const Planes& filters, const Planes& sums) {
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      multiply({.rows = count,
                .depth = depth.count,
                .width = sums.row,
                .a = tiles[plane] + depth.first,
                .a_row = tiles.row,
                .a_step = 1,
                .b = filters[plane],
                .b_step = filters.row,
                .c = sums[plane],
                .add = depth.first > 0});
    }
  }

  Device& device_;
  Tiling tiling_;
  ConstView input_;
  Filter filter_;
  Epilogue epilogue_;
  View output_;
  int64_t depth_;
  Panels panels_;
};

}  // namespace

void winograd_convolve(Device& device, const Padding& padding, ConstView input,
                       const Filter& filter, const Epilogue& epilogue, View output) {
  Pass(device, padding, input, filter, epilogue, output).run();
}

// In each plane, the filter's gradient is dyᵀ · x summed over the tiles. They are taken a slab at a
// time: all threads transform the slab, then each works out blocks of dw of its own and transforms
// them back. No sum is split between threads, and the 36 planes of dw never exist whole.
void winograd_weight_grad(Device& device, const Padding& padding, ConstView x, ConstView dy,
                          GradView dw) {
  const Tiling tiling = Tiling::of(dy.shape, padding);
  const int64_t slab = ceil_div(tiling.count(), ceil_div(tiling.count(), kSlabTiles));
  const Panels panels(x.pitch);
  const int64_t outputs = dy.shape.c;
  const int64_t block = even_block(outputs, kGradientRows);
  const Planes x_layout = Planes::layout(slab, spread(x.pitch));
  const Planes dy_layout = Planes::layout(slab, spread(dy.pitch));

  const Scratch x_tiles = Scratch::shared(device, x_layout.floats());
  const Scratch dy_tiles = Scratch::shared(device, dy_layout.floats());
  const Scratch sums = Scratch::per_thread(device, Planes::layout(block, panels.widest()).floats());
  if (!device.runs_kernels()) return;

  const Planes x_planes = x_layout.at(x_tiles.data());
  const Planes dy_planes = dy_layout.at(dy_tiles.data());
  const int64_t blocks = ceil_div(outputs, block);
  for (int64_t index = 0; index < ceil_div(tiling.count(), slab); ++index) {
    const Range tiles = block_of(index, slab, tiling.count());
    constexpr int64_t kTaskTiles = 4;
    device.pool().for_each(ceil_div(tiles.count, kTaskTiles), [&](int64_t task, int /*thread*/) {
      const Range part = block_of(task, kTaskTiles, tiles.count);
      const Range range{tiles.first + part.first, part.count};
      transform_input(tiling, x, range, x_planes.from_row(part.first));
      transform_output_grad(tiling, dy, range, dy_planes.from_row(part.first));
    });

    const GradView target(dw, index > 0 ? GradMode::kAdd : dw.mode);
    device.pool().for_each(panels.count() * blocks, [&](int64_t task, int thread) {
      const int64_t panel = task / blocks;
      const Range rows = block_of(task % blocks, block, outputs);
      const Planes products = Planes::layout(block, panels.width(panel)).at(sums.data(thread));
      for (int64_t plane = 0; plane < kPlanes; ++plane) {
        multiply({.rows = rows.count,
                  .depth = tiles.count,
                  .width = products.row,
                  .a = dy_planes[plane] + rows.first,
                  .a_row = 1,
                  .a_step = dy_planes.row,
                  .b = x_planes[plane] + panels.first(panel),
                  .b_step = x_planes.row,
                  .c = products[plane]});
      }
      transform_filter_grad(products, rows, panels.first(panel), target);
    });
  }
}

}  // namespace unet::kernels::cpu
