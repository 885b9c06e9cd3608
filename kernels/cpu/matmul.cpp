// b is packed as a whole: for each block of kDepthBlock rows, its panels one after the other. A
// task has a tile of c, whose sums stay in L2 while a and b pass by, a block of depth at a time.

#include "kernels/cpu/matmul.h"

#include <algorithm>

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

int64_t packed_offset(const Panels& panels, Interval block, int64_t panel) {
  return block.first * panels.total_width() + block.size() * panels.first(panel);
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

/// Copies a block of a, the same way round. In place, its lines may be a power of two apart, or
/// each in a page of its own.
Strided gather(const Strided& a, int64_t rows, int64_t depth, float* to) {
  const bool by_rows = a.across == 1;
  const int64_t length = by_rows ? depth : rows;
  const int64_t step = spread(length);
  for (int64_t line = 0; line < (by_rows ? rows : depth); ++line)
    std::copy_n(a.data + line * (by_rows ? a.down : a.across), length, to + line * step);
  return by_rows ? Strided{to, step, 1} : Strided{to, 1, step};
}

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
               packed.as<float>() + packed_offset(panels, block, panel));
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
  const Scratch sums =
      Scratch::per_thread(device, tile_rows * ceil_div(panels.count(), across) * panels.widest());
  const Scratch gathered = Scratch::per_thread(device, spread(tile_rows) * spread(kDepthBlock));
  if (!device.runs_kernels()) return;

  device.pool().for_each(down * across, [&](int64_t task, int thread) {
    const int64_t top = task % down * kTileRows;
    const int64_t count = std::min(kTileRows, rows - top);
    const Interval own = Interval{0, panels.count()}.part(task / down, across);
    const auto sums_of = [&](int64_t panel) {
      return sums.data(thread) + count * (panels.first(panel) - panels.first(own.first));
    };

    for (int64_t index = 0; index * kDepthBlock < depth; ++index) {
      const Interval block = depth_block(index, depth);
      const Strided a = gather(Strided::of(product.a, n).from(top, block.first), count,
                               block.size(), gathered.data(thread));
      for (int64_t panel = own.first; panel < own.end; ++panel) {
        const int64_t width = panels.width(panel);
        multiply({count, block.size(), width, a.data, a.down, a.across,
                  packed.as<float>() + packed_offset(panels, block, panel), width, sums_of(panel),
                  index > 0});
      }
    }

    for (int64_t panel = own.first; panel < own.end; ++panel) {
      const int64_t width = panels.width(panel);
      const int64_t real = std::min(width, columns - panels.first(panel));
      const float* sum = sums_of(panel);
      float* out = c.as<float>() + (n * rows + top) * c.pitch + panels.first(panel);
      for (int64_t row = 0; row < count; ++row, sum += width, out += c.pitch) {
        for (int64_t i = 0; i < real; ++i)
          out[i] = product.factor * sum[i] + (c.adds() ? out[i] : 0);
      }
    }
  });
}

void matmul(Device& device, const MatrixProduct& product, int64_t columns, GradView c) {
  for (int64_t n = 0; n < c.shape.n; ++n)
    matmul_packed(device, product, n, pack(device, product.b, n, columns), columns, c);
}

}  // namespace unet::kernels::cpu
