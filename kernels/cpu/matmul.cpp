#include "kernels/cpu/matmul.h"

#include <algorithm>
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/scratch.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kTaskRows = 16 * kMicroRows;

/// One image's matrix.
struct Strided {
  const float* data;
  int64_t down;
  int64_t across;

  Strided(const Matrices& matrices, int64_t n)
      : data(matrices.view.as<float>() + matrices.view.pixel(n, 0, 0) * matrices.view.pitch),
        down(matrices.transposed ? 1 : matrices.view.pitch),
        across(matrices.transposed ? matrices.view.pitch : 1) {}
};

void pack_panel(const Strided& b, int64_t depth, int64_t first, int64_t real, int64_t width,
                float* to) {
  for (int64_t k = 0; k < depth; ++k, to += width) {
    for (int64_t i = 0; i < real; ++i) to[i] = b.data[k * b.down + (first + i) * b.across];
    std::fill(to + real, to + width, 0.0F);
  }
}

}  // namespace

void matmul(Device& device, const MatrixProduct& product, int64_t columns, GradView c) {
  require_fp32(product.a.view.dtype);
  const int64_t rows = product.a.rows();
  const int64_t depth = product.a.columns();
  const Panels panels(columns);
  const Scratch packed = Scratch::shared(device, depth * panels.total_width());
  const Scratch results = Scratch::per_thread(device, kTaskRows * panels.widest());
  if (!device.runs_kernels()) return;

  const auto real_width = [&](int64_t panel) {
    return std::min(panels.width(panel), columns - panels.first(panel));
  };
  const auto packed_panel = [&](int64_t panel) {
    return packed.data() + depth * panels.first(panel);
  };
  for (int64_t n = 0; n < c.shape.n; ++n) {
    device.pool().for_each(panels.count(), [&](int64_t panel, int /*thread*/) {
      pack_panel({product.b, n}, depth, panels.first(panel), real_width(panel), panels.width(panel),
                 packed_panel(panel));
    });
    const Strided a(product.a, n);
    device.pool().for_each(
        ceil_div(rows, kTaskRows) * panels.count(), [&](int64_t task, int thread) {
          const int64_t panel = task % panels.count();
          const int64_t top = task / panels.count() * kTaskRows;
          const int64_t count = std::min(kTaskRows, rows - top);
          const int64_t width = panels.width(panel);
          const float* sums = results.data(thread);
          multiply({count, depth, width, a.data + top * a.down, a.down, a.across,
                    packed_panel(panel), width, results.data(thread)});
          for (int64_t row = 0, real = real_width(panel); row < count; ++row, sums += width) {
            float* out = c.as<float>() + (n * rows + top + row) * c.pitch + panels.first(panel);
            for (int64_t i = 0; i < real; ++i)
              out[i] = product.factor * sums[i] + (c.adds() ? out[i] : 0);
          }
        });
  }
}

}  // namespace unet::kernels::cpu
