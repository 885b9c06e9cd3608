#include "kernels/cpu/direct.h"

#include <algorithm>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/scratch.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kBlockPixels = 8 * kMicroRows;

/// One position of the window: its number in the filter, and where it reads.
struct Tap {
  int64_t index;
  int64_t y;
  int64_t x;
};

/// A set of results that all use the same taps. Point (y, x) of the grid reads the input at
/// (y, x) · read_stride + tap, and is written to (y, x) · write_stride + origin.
struct Stencil {
  Shape grid;  // With one channel.
  std::vector<Tap> taps;
  int64_t read_stride = 1;
  int64_t write_stride = 1;
  Extent origin;

  /// True if the input's rows already are the matrix.
  bool reads_in_place(const Shape& input) const {
    return taps.size() == 1 && taps[0].y == 0 && taps[0].x == 0 && read_stride == 1 &&
           grid.extent() == input.extent();
  }
};

Stencil forward_stencil(const Window& window, const Shape& output) {
  Stencil stencil{.grid = output.with_channels(1), .read_stride = window.stride};
  for (int64_t r = 0; r < window.size; ++r) {
    for (int64_t s = 0; s < window.size; ++s) {
      stencil.taps.push_back(
          {r * window.size + s, r - window.padding.top, s - window.padding.left});
    }
  }
  return stencil;
}

/// The input pixels at `phase` modulo the stride are reached by only some taps. Taking each phase
/// apart spares multiplying by the zeros of an upsampled dy.
Stencil backward_stencil(const Window& window, const Shape& input, Extent phase) {
  const int64_t stride = window.stride;
  Stencil stencil{.grid = {input.n, ceil_div(input.h - phase.h, stride),
                           ceil_div(input.w - phase.w, stride), 1},
                  .write_stride = stride,
                  .origin = phase};
  const Stencil forward = forward_stencil(window, input);
  for (const Tap& tap : forward.taps) {
    if ((phase.h - tap.y) % stride == 0 && (phase.w - tap.x) % stride == 0) {
      stencil.taps.push_back({std::ssize(forward.taps) - 1 - tap.index, (phase.h - tap.y) / stride,
                              (phase.w - tap.x) / stride});
    }
  }
  return stencil;
}

/// Writes a row for each of the grid's `pixels`: the channels under each tap, or zeros outside.
void gather(const Stencil& stencil, const ConstView& input, Range pixels, float* rows,
            int64_t row_step) {
  const int64_t depth = depth_of(input.shape);
  vectorized([&] {
    walk(stencil.grid, pixels.first, pixels.first + pixels.count, [&](const Site& site) {
      float* out = rows + (site.pixel - pixels.first) * row_step;
      for (const Tap& tap : stencil.taps) {
        const int64_t y = site.y * stencil.read_stride + tap.y;
        const int64_t x = site.x * stencil.read_stride + tap.x;
        if (y < 0 || y >= input.shape.h || x < 0 || x >= input.shape.w) {
          std::fill_n(out, depth, 0.0F);
        } else if (const float* from = input.as<float>() + input.pixel(site.n, y, x) * input.pitch;
                   depth == 4) {
          std::copy_n(from, 4, out);  // The stem's 49 taps of RGB: one move each, not a call.
        } else {
          std::copy_n(from, depth, out);
        }
        out += depth;
      }
    });
  });
}

/// Finishes one panel of sums, [pixels.count][columns.count], and writes it to its place.
void scatter(const Stencil& stencil, const float* sums, Range pixels, Range columns,
             const Epilogue& epilogue, const View& output) {
  const int64_t count = std::min(columns.count, output.pitch - columns.first);
  const float* const bias = epilogue.bias ? epilogue.bias.as<float>() + columns.first : nullptr;
  const float* const residual = epilogue.residual.as<float>();
  const bool with_relu = epilogue.relu;
  vectorized([&] {
    walk(stencil.grid, pixels.first, pixels.first + pixels.count, [&](const Site& site) {
      const int64_t pixel = output.pixel(site.n, site.y * stencil.write_stride + stencil.origin.h,
                                         site.x * stencil.write_stride + stencil.origin.w);
      const int64_t offset = pixel * output.pitch + columns.first;
      const float* const from = sums + (site.pixel - pixels.first) * columns.count;
      float* const to = output.as<float>() + offset;
#pragma GCC ivdep
      for (int64_t i = 0; i < count; ++i) {
        float value = from[i];
        if (bias != nullptr) value += bias[i];
        if (residual != nullptr) value += residual[offset + i];
        to[i] = with_relu && value < 0 ? 0.0F : value;
      }
    });
  });
}

void convolve(Device& device, const Stencil& stencil, const ConstView& input, const Filter& filter,
              const Epilogue& epilogue, const View& output) {
  const int64_t pixels = stencil.grid.pixels();
  if (pixels == 0) return;
  const int64_t taps = std::ssize(stencil.taps);
  const int64_t tap_depth = depth_of(input.shape);
  const int64_t depth = taps * tap_depth;
  const bool in_place = stencil.reads_in_place(input.shape);
  const int64_t row_step = in_place ? input.pitch : spread(depth);
  const Panels panels(output.pitch);

  const Scratch weights = Scratch::shared(device, depth * panels.total_width());
  const Scratch rows = Scratch::per_thread(device, in_place ? 0 : kBlockPixels * row_step);
  const Scratch sums = Scratch::per_thread(device, kBlockPixels * panels.widest());
  if (!device.runs_kernels()) return;

  const auto packed = [&](int64_t panel) { return weights.data() + depth * panels.first(panel); };
  device.pool().for_each(panels.count() * taps, [&](int64_t task, int /*thread*/) {
    const int64_t panel = task / taps;
    const int64_t tap = task % taps;
    filter.pack(stencil.taps[tap].index, {0, tap_depth}, {panels.first(panel), panels.width(panel)},
                packed(panel) + tap * tap_depth * panels.width(panel));
  });

  // A small map has too few blocks to go round, so its panels are shared out as well.
  const int64_t blocks = ceil_div(pixels, kBlockPixels);
  const int64_t groups =
      std::min(panels.count(), ceil_div(int64_t{4} * device.pool().size(), blocks));
  device.pool().for_each(blocks * groups, [&](int64_t task, int thread) {
    const int64_t first = task % blocks * kBlockPixels;
    const Range block{first, std::min(kBlockPixels, pixels - first)};
    if (!in_place) gather(stencil, input, block, rows.data(thread), row_step);

    const int64_t group = task / blocks;
    for (int64_t panel = panels.count() * group / groups;
         panel < panels.count() * (group + 1) / groups; ++panel) {
      const Range columns{panels.first(panel), panels.width(panel)};
      multiply({.rows = block.count,
                .depth = depth,
                .width = columns.count,
                .a = in_place ? input.as<float>() + first * row_step : rows.data(thread),
                .a_row = row_step,
                .a_step = 1,
                .b = packed(panel),
                .b_step = columns.count,
                .c = sums.data(thread)});
      scatter(stencil, sums.data(thread), block, columns, epilogue, output);
    }
  });
}

}  // namespace

void direct_forward(Device& device, const Window& window, ConstView x, const Filter& filter,
                    const Epilogue& epilogue, View y) {
  convolve(device, forward_stencil(window, y.shape), x, filter, epilogue, y);
}

void direct_input_grad(Device& device, const Window& window, ConstView dy, const Filter& filter,
                       const Epilogue& epilogue, View dx) {
  for (int64_t y = 0; y < window.stride; ++y) {
    for (int64_t x = 0; x < window.stride; ++x) {
      convolve(device, backward_stencil(window, dx.shape, {y, x}), dy, filter, epilogue, dx);
    }
  }
}

// dw = dyᵀ · rows, a sum over pixels. They are taken a slab at a time: all threads gather the slab,
// then each adds it to blocks of dw of its own, so no sum is split between threads.
void direct_weight_grad(Device& device, const Window& window, ConstView x, ConstView dy,
                        GradView dw) {
  constexpr int64_t kSlabFloats = int64_t{1} << 18;
  constexpr int64_t kBlockRows = 8 * kMicroRows;

  const Stencil stencil = forward_stencil(window, dy.shape);
  const int64_t tap_depth = depth_of(x.shape);
  const int64_t depth = std::ssize(stencil.taps) * tap_depth;
  const int64_t outputs = dy.shape.c;
  const Panels panels(depth);
  const int64_t row_step = spread(panels.total_width());
  const int64_t pixels = dy.shape.pixels();
  const int64_t slab = std::min(pixels, round_up(ceil_div(kSlabFloats, row_step), 256));

  const Scratch rows = Scratch::shared(device, slab * row_step);
  const Scratch sums = Scratch::shared(device, outputs * panels.total_width());
  if (!device.runs_kernels()) return;

  const int64_t row_blocks = ceil_div(outputs, kBlockRows);
  const auto sums_at = [&](int64_t panel, int64_t row) {
    return sums.data() + outputs * panels.first(panel) + row * panels.width(panel);
  };
  for (int64_t first = 0; first < pixels; first += slab) {
    const int64_t count = std::min(slab, pixels - first);
    device.pool().for_each(ceil_div(count, kBlockPixels), [&](int64_t task, int /*thread*/) {
      const Range block{task * kBlockPixels, std::min(kBlockPixels, count - task * kBlockPixels)};
      float* const out = rows.data() + block.first * row_step;
      gather(stencil, x, {first + block.first, block.count}, out, row_step);
      for (int64_t row = 0; row < block.count; ++row) {
        std::fill_n(out + row * row_step + depth, panels.total_width() - depth, 0.0F);
      }
    });
    device.pool().for_each(row_blocks * panels.count(), [&](int64_t task, int /*thread*/) {
      const int64_t panel = task / row_blocks;
      const int64_t row = task % row_blocks * kBlockRows;
      multiply({.rows = std::min(kBlockRows, outputs - row),
                .depth = count,
                .width = panels.width(panel),
                .a = dy.as<float>() + first * dy.pitch + row,
                .a_row = 1,
                .a_step = dy.pitch,
                .b = rows.data() + panels.first(panel),
                .b_step = row_step,
                .c = sums_at(panel, row),
                .add = first > 0});
    });
  }

  device.pool().for_each(outputs, [&](int64_t row, int /*thread*/) {
    float* const out = dw.as<float>() + dw.pixel(row, 0, 0) * dw.pitch;
    if (!dw.adds()) std::fill_n(out, std::ssize(stencil.taps) * dw.pitch, 0.0F);
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      const float* from = sums_at(panel, row);
      const int64_t last = std::min(panels.first(panel + 1), depth);
      for (int64_t column = panels.first(panel); column < last;) {  // A tap's share at a time.
        const int64_t c = column % tap_depth;
        const int64_t run = std::min(tap_depth - c, last - column);
        float* const to = out + column / tap_depth * dw.pitch + c;
        for (int64_t i = 0; i < run; ++i) to[i] += from[i];
        from += run;
        column += run;
      }
    }
  });
}

}  // namespace unet::kernels::cpu
