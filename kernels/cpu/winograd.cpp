#include "kernels/cpu/winograd.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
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
        division_(divide()),
        panels_(division_.panels()) {}

  void run() const {
    if (stores_filters()) {
      stream_tiles();
    } else {
      stream_filters();
    }
  }

 private:
  /// Transforming makes the filters four times and the input 2.25 times as large. The smaller of
  /// the two is stored; the other is transformed in pieces that never leave the cache.
  bool stores_filters() const { return tiling_.count() >= output_.pitch; }

  Division divide() const {
    const int threads = device_.options().threads;
    if (!stores_filters())
      return {tiling_.count(), kTilesPerFilter, output_.pitch, Division::kPanel, threads};
    // A block reads all the filters, so deep layers take more tiles to pay for that, even though
    // their tiles then outgrow L2.
    return {tiling_.count(), depth_ <= kShallowDepth ? kShallowTiles : kDeepTiles, output_.pitch,
            Division::kRows, threads};
  }

  void stream_tiles() const {
    const int64_t block = division_.block();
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

    device_.pool().for_each(division_.tasks(), [&](int64_t task, int thread) {
      const Range range = division_.rows_of(task);
      const Interval panels = division_.panels_of(task);
      const Planes transformed = tile_layout.at(tiles.data(thread));
      transform_input(tiling_, input_, range, transformed);
      for (int64_t panel = panels.first; panel < panels.end; ++panel) {
        const Planes products = Planes::layout(block, panels_.width(panel)).at(sums.data(thread));
        multiply_planes(transformed, range.count, {0, depth_}, filter_planes(panel), products);
        transform_output(tiling_, products, range, panels_.first(panel), epilogue_, output_);
      }
    });
  }

  void stream_filters() const {
    const int64_t block = division_.block();
    // Every panel reads all the tiles, a chunk of their channels at a time, so they lie in that
    // order.
    const Planes tile_layout = Planes::layout(tiling_.count(), kFilterDepth);
    const int64_t chunks = ceil_div(depth_, kFilterDepth);

    const Scratch tiles = Scratch::shared(device_, chunks * tile_layout.floats());
    const Scratch taps = Scratch::per_thread(device_, kTaps * kFilterDepth * panels_.widest());
    const Scratch filters =
        Scratch::per_thread(device_, Planes::layout(kFilterDepth, panels_.widest()).floats());
    const Scratch sums =
        Scratch::per_thread(device_, Planes::layout(block, panels_.widest()).floats());
    if (!device_.runs_kernels()) return;

    const auto transformed = [&](int64_t index, Range range) {
      return tile_layout.at(tiles.data() + index * tile_layout.floats()).from_row(range.first);
    };
    device_.pool().for_each(
        chunks * ceil_div(tiling_.count(), kMicroRows), [&](int64_t task, int /*thread*/) {
          const Range range = block_of(task / chunks, kMicroRows, tiling_.count());
          const auto [first, count] = block_of(task % chunks, kFilterDepth, input_.shape.c);
          transform_input(tiling_, input_.channels(first, count), range,
                          transformed(task % chunks, range));
        });

    device_.pool().for_each(division_.tasks(), [&](int64_t task, int thread) {
      const int64_t panel = division_.panels_of(task).first;
      const Range range = division_.rows_of(task);
      const int64_t width = panels_.width(panel);
      const Planes products = Planes::layout(block, width).at(sums.data(thread));
      const Planes chunk = Planes::layout(kFilterDepth, width).at(filters.data(thread));
      for (int64_t index = 0; index < chunks; ++index) {
        const Range depth = block_of(index, kFilterDepth, depth_);
        transform_filter(panel, depth, taps.data(thread), chunk);
        multiply_planes(transformed(index, range), range.count, depth, chunk, products);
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

  /// `tiles` begin at `depth`. The sums start afresh at the first channel, and are added to after
  /// it.
  static void multiply_planes(const Planes& tiles, int64_t count, Range depth,
                              const Planes& filters, const Planes& sums) {
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      multiply({.rows = count,
                .depth = depth.count,
                .width = sums.row,
                .a = tiles[plane],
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
  Division division_;
  Panels panels_;
};

}  // namespace

void winograd_convolve(Device& device, const Padding& padding, ConstView input,
                       const Filter& filter, const Epilogue& epilogue, View output) {
  Pass(device, padding, input, filter, epilogue, output).run();
}

}  // namespace unet::kernels::cpu
