// b is packed as a whole: for each block of kDepthBlock rows, its panels one after the other. A
// task has a tile of c, whose sums stay in L2 while a and b pass by, a block of depth at a time.

#include "kernels/cpu/matmul.h"

#include <algorithm>
#include <vector>

#include "kernels/cpu/gemm.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/scratch.h"

namespace unet::kernels::cpu {
namespace {

/// The sums of such a tile and a block of a take 240 KiB, under half of a small L2.
constexpr int64_t kTileRows = 16 * kMicroRows;
constexpr int64_t kTileColumns = 512;

/// One image's matrix.
struct Strided {
  const float* data;
  int64_t down;
  int64_t across;

  static Strided of(const Matrices& matrices, int64_t n) {
    const ConstView& view = matrices.view;
    return {view.as<float>() + view.pixel(n, 0, 0) * view.pitch,
            matrices.transposed ? 1 : view.pitch, matrices.transposed ? view.pitch : 1};
  }
  Strided from(int64_t row, int64_t column) const {
    return {data + row * down + column * across, down, across};
  }
};

Interval depth_block(int64_t block, int64_t depth) {
  return {block * kDepthBlock, std::min((block + 1) * kDepthBlock, depth)};
}

int64_t packed_offset(const Panels& panels, Interval block, int64_t column) {
  return block.first * panels.total_width() + block.size() * column;
}

void pack_panel(const Strided& b, int64_t depth, int64_t real, int64_t width, float* to) {
  if (real < width) std::fill_n(to, depth * width, 0.0F);
  if (b.across == 1) {
    for (int64_t k = 0; k < depth; ++k) std::copy_n(b.data + k * b.down, real, to + k * width);
    return;
  }
  for (int64_t i = 0; i < real; ++i) {
    for (int64_t k = 0; k < depth; ++k) to[k * width + i] = b.data[i * b.across + k];
  }
}

/// A block of a, as the runs of floats that it has in memory: its rows, or else its columns.
class Runs {
 public:
  Runs(const Strided& a, Interval rows, Interval depth)
      : first_(a.from(rows.first, depth.first).data),
        by_rows_(a.across == 1),
        count_(by_rows_ ? rows.size() : depth.size()),
        length_(by_rows_ ? depth.size() : rows.size()),
        step_(by_rows_ ? a.down : a.across) {}

  /// Copies them. In place, they may be a power of two apart, or each in a page of its own.
  Strided gather(float* to) const {
    const int64_t step = spread(length_);
    for (int64_t run = 0; run < count_; ++run)
      std::copy_n(first_ + run * step_, length_, to + run * step);
    return by_rows_ ? Strided{to, step, 1} : Strided{to, 1, step};
  }

  /// Asks for one of so many parts. They are too short for the CPU to foresee.
  void prefetch(int64_t part, int64_t parts) const {
    for (int64_t run = part; run < count_; run += parts) {
      for (int64_t i = 0; i < length_; i += 16) __builtin_prefetch(first_ + run * step_ + i, 0, 2);
    }
  }

 private:
  const float* first_;
  bool by_rows_;
  int64_t count_, length_, step_;
};

}  // namespace

Buffer pack(Device& device, const Matrices& b, int64_t n, int64_t columns) {
  require_fp32(b.view.dtype);
  const Panels panels(columns);
  const int64_t depth = b.rows();
  Buffer packed = device.allocator().allocate(depth * panels.total_width() * size_of(DType::kF32));
  if (!device.runs_kernels()) return packed;

  // Tasks follow each other along b's lines in memory.
  const int64_t blocks = ceil_div(depth, kDepthBlock);
  device.pool().for_each(blocks * panels.count(), [&](int64_t task, int /*thread*/) {
    const Interval block = depth_block(b.transposed ? task % blocks : task / panels.count(), depth);
    const int64_t panel = b.transposed ? task / blocks : task % panels.count();
    const int64_t first = panels.first(panel);
    pack_panel(Strided::of(b, n).from(block.first, first), block.size(),
               std::min(panels.width(panel), columns - first), panels.width(panel),
               packed.as<float>() + packed_offset(panels, block, first));
  });
  return packed;
}

void matmul_packed(Device& device, const MatrixProduct& product, int64_t n, const Buffer& packed,
                   int64_t columns, GradView c) {
  const int64_t rows = product.a.rows();
  const int64_t depth = product.a.columns();
  const Panels panels(columns);
  // Few rows get narrower tiles, a whole number for each thread. That changes no sum.
  const int64_t threads = device.options().threads;
  const int64_t down = ceil_div(rows, kTileRows);
  const int64_t fewest = ceil_div(columns, kTileColumns);
  const int64_t across =
      std::min(down < 4 * threads ? round_up(fewest, threads) : fewest, panels.count());
  const int64_t tile_rows = std::min(rows, kTileRows);
  const int64_t sums_row = spread(ceil_div(panels.count(), across) * panels.widest());
  const Scratch sums = Scratch::per_thread(device, tile_rows * sums_row);
  const Scratch gathered = Scratch::per_thread(device, spread(tile_rows) * spread(kDepthBlock));
  if (!device.runs_kernels()) return;

  // Finding a panel takes divisions, which are too slow for the inner loop.
  std::vector<int64_t> starts(panels.count() + 1);
  for (int64_t panel = 0; panel <= panels.count(); ++panel) starts[panel] = panels.first(panel);
  const Strided whole = Strided::of(product.a, n);

  device.pool().for_each(down * across, [&](int64_t task, int thread) {
    const int64_t top = task % down * kTileRows;
    const Interval tile{top, std::min(top + kTileRows, rows)};
    const Interval own = Interval{0, panels.count()}.part(task / down, across);
    const int64_t left = starts[own.first];

    for (int64_t index = 0; index * kDepthBlock < depth; ++index) {
      const Interval block = depth_block(index, depth);
      const Strided a = Runs(whole, tile, block).gather(gathered.data(thread));
      const Runs next(whole, tile, {block.end, depth_block(index + 1, depth).end});
      for (int64_t panel = own.first; panel < own.end; ++panel) {
        const int64_t width = starts[panel + 1] - starts[panel];
        next.prefetch(panel - own.first, own.size());
        multiply({tile.size(), block.size(), width, a.data, a.down, a.across,
                  packed.as<float>() + packed_offset(panels, block, starts[panel]), width,
                  sums.data(thread) + starts[panel] - left, index > 0, sums_row});
      }
    }

    const int64_t real = std::min(starts[own.end], columns) - left;
    const float factor = product.factor;
    for (int64_t row = 0; row < tile.size(); ++row) {
      const float* const sum = sums.data(thread) + row * sums_row;
      float* const out = c.as<float>() + (n * rows + top + row) * c.pitch + left;
      if (c.adds()) {
        for (int64_t i = 0; i < real; ++i) out[i] += factor * sum[i];
      } else {
        for (int64_t i = 0; i < real; ++i) out[i] = factor * sum[i];
      }
    }
  });
}

void matmul(Device& device, const MatrixProduct& product, int64_t columns, GradView c) {
  for (int64_t n = 0; n < c.shape.n; ++n)
    matmul_packed(device, product, n, pack(device, product.b, n, columns), columns, c);
}

}  // namespace unet::kernels::cpu
