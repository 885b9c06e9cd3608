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

/// One convolution, and the steps that both ways of scheduling it are made of.
class Pass {
 public:
  Pass(Device& device, const Padding& padding, const Source& input, const Filter& filter,
       const Target& output)
      : device_(device),
        tiling_(Tiling::of(output.shape, padding)),
        input_(input),
        filter_(filter),
        output_(output),
        depth_(input.split() + depth_of(input.full.shape)),
        columns_(padded(output.shape.c)),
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
  bool stores_filters() const { return tiling_.count() >= columns_; }

  Division divide() const {
    const int threads = device_.options().threads;
    if (!stores_filters())
      return {tiling_.count(), kTilesPerFilter, columns_, Division::kPanel, threads};
    // A block reads all the filters, so deep layers take more tiles to pay for that, even though
    // their tiles then outgrow L2.
    return {tiling_.count(), depth_ <= kShallowDepth ? kShallowTiles : kDeepTiles, columns_,
            Division::kRows, threads};
  }

  void stream_tiles() const {
    const int64_t block = division_.block();
    const Planes tile_layout = Planes::layout(block, tile_row(depth_));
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
        multiply_planes(transformed, range.count, {0, depth_}, panel, filter_planes(panel),
                        products);
        transform_output(tiling_, products, range, panels_.first(panel), output_);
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
          const Range channels = block_of(task % chunks, kFilterDepth, input_.channels());
          transform_input(tiling_, input_.part(channels), range, transformed(task % chunks, range));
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
        multiply_planes(transformed(index, range), range.count, depth, panel, chunk, products);
      }
      transform_output(tiling_, products, range, panels_.first(panel), output_);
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
  void multiply_planes(const Planes& tiles, int64_t count, Range depth, int64_t panel,
                       const Planes& filters, const Planes& sums) const {
    const auto multiply_from = [&](int64_t channel, uint64_t planes) {
      multiply({.rows = count,
                .depth = depth.count - channel,
                .width = sums.row,
                .a = tiles.data + channel,
                .a_row = tiles.row,
                .a_step = 1,
                .b = filters.from_row(channel).data,
                .b_step = filters.row,
                .c = sums.data,
                .add = depth.first > 0},
               {planes, tiles.plane, filters.plane, sums.plane});
    };
    const int64_t doubled = std::clamp<int64_t>(input_.split() - depth.first, 0, depth.count);
    if (doubled > 0) {
      multiply_from(0, kDoubledPlanes);
      multiply_from(doubled, kAllPlanes & ~kDoubledPlanes);
    } else {
      multiply_from(0, panels_.first(panel + 1) <= output_.split ? kDoubledPlanes : kAllPlanes);
    }
  }

  Device& device_;
  Tiling tiling_;
  Source input_;
  Filter filter_;
  Target output_;
  int64_t depth_;
  int64_t columns_;
  Division division_;
  Panels panels_;
};

}  // namespace

void winograd_convolve(Device& device, const Padding& padding, const Source& input,
                       const Filter& filter, const Target& output) {
  Pass(device, padding, input, filter, output).run();
}

}  // namespace unet::kernels::cpu
