#include "kernels/cpu/direct.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/scratch.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kBlockPixels = 8 * kMicroRows;
constexpr int64_t kMaxPanels = 8;  // That are multiplied before their sums are written out.

using Four = float __attribute__((vector_size(16), aligned(4)));
Four four_at(const float* values) { return *reinterpret_cast<const Four*>(values); }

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

/// Finishes some panels of sums, each [pixels.count][its width], and writes them to their place a
/// pixel at a time, which is the order of the output's memory.
void scatter(const Stencil& stencil, const float* sums, Range pixels, const Panels& panels,
             Interval which, const Epilogue& epilogue, const View& output) {
  const int64_t origin = panels.first(which.first);
  vectorized([&] {
    std::array<int64_t, kMaxPanels + 1> starts{};
    for (int64_t i = 0; i <= which.size(); ++i) starts[i] = panels.first(which.first + i);
    walk(stencil.grid, pixels.first, pixels.first + pixels.count, [=, &stencil](const Site& site) {
      const int64_t pixel = output.pixel(site.n, site.y * stencil.write_stride + stencil.origin.h,
                                         site.x * stencil.write_stride + stencil.origin.w);
      for (int64_t i = 0; i < which.size(); ++i) {
        const int64_t width = starts[i + 1] - starts[i];
        const float* const from =
            sums + (starts[i] - origin) * pixels.count + (site.pixel - pixels.first) * width;
        const int64_t count = std::min(width, output.pitch - starts[i]);
        const int64_t offset = pixel * output.pitch + starts[i];
        for (int64_t c = 0; c < count; c += 4) {
          Four value = four_at(from + c);
          if (epilogue.bias) value += four_at(epilogue.bias.as<float>() + starts[i] + c);
          if (epilogue.residual) value += four_at(epilogue.residual.as<float>() + offset + c);
          *reinterpret_cast<Four*>(output.as<float>() + offset + c) =
              epilogue.relu ? (value < 0 ? 0 : value) : value;
        }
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
  const Division division(pixels, kBlockPixels, output.pitch, Division::kRows,
                          device.options().threads);
  const Panels& panels = division.panels();

  const Scratch weights = Scratch::shared(device, depth * panels.total_width());
  const Scratch rows = Scratch::per_thread(device, in_place ? 0 : kBlockPixels * row_step);
  const Scratch sums = Scratch::per_thread(device, kBlockPixels * kMaxPanels * panels.widest());
  if (!device.runs_kernels()) return;

  const auto packed = [&](int64_t panel) { return weights.data() + depth * panels.first(panel); };
  device.pool().for_each(panels.count() * taps, [&](int64_t task, int /*thread*/) {
    const int64_t panel = task / taps;
    const int64_t tap = task % taps;
    filter.pack(stencil.taps[tap].index, {0, tap_depth}, {panels.first(panel), panels.width(panel)},
                packed(panel) + tap * tap_depth * panels.width(panel));
  });

  device.pool().for_each(division.tasks(), [&](int64_t task, int thread) {
    const Range block = division.rows_of(task);
    if (!in_place) gather(stencil, input, block, rows.data(thread), row_step);

    const Interval mine = division.panels_of(task);
    for (int64_t first = mine.first; first < mine.end; first += kMaxPanels) {
      const Interval run = mine.within({first, first + kMaxPanels});
      for (int64_t panel = run.first; panel < run.end; ++panel) {
        multiply(
            {.rows = block.count,
             .depth = depth,
             .width = panels.width(panel),
             .a = in_place ? input.as<float>() + block.first * row_step : rows.data(thread),
             .a_row = row_step,
             .a_step = 1,
             .b = packed(panel),
             .b_step = panels.width(panel),
             .c = sums.data(thread) + (panels.first(panel) - panels.first(first)) * block.count});
      }
      scatter(stencil, sums.data(thread), block, panels, run, epilogue, output);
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

// dw = dyᵀ · rows, a sum over pixels. A small dw has too few blocks to go round, so the pixels are
// cut into parts, by the shapes alone. Each has sums of its own, which are joined in order.
void direct_weight_grad(Device& device, const Window& window, ConstView x, ConstView dy,
                        GradView dw) {
  constexpr int64_t kMaxParts = 128;
  constexpr int64_t kMinPartPixels = 4 * kDepthBlock;
  constexpr int64_t kMaxSums = int64_t{1} << 22;

  const Stencil stencil = forward_stencil(window, dy.shape);
  const int64_t tap_depth = depth_of(x.shape);
  const int64_t depth = std::ssize(stencil.taps) * tap_depth;
  const int64_t outputs = dy.shape.c;
  const int64_t pixels = dy.shape.pixels();
  const int64_t parts = std::clamp<int64_t>(
      std::min(pixels / kMinPartPixels, kMaxSums / (outputs * depth)), 1, kMaxParts);
  const Division division(outputs, round_up(outputs, 2 * kMicroRows), depth, Division::kRows,
                          static_cast<int>(ceil_div(device.options().threads, parts)));
  const Panels& panels = division.panels();
  const int64_t row_step = spread(panels.total_width());
  const int64_t dy_step = spread(division.block());
  const int64_t part_floats = outputs * panels.total_width();

  const Scratch rows = Scratch::per_thread(device, kDepthBlock * row_step);
  const Scratch gradients = Scratch::per_thread(device, kDepthBlock * dy_step);
  const Scratch sums = Scratch::shared(device, parts * part_floats);
  if (!device.runs_kernels()) return;

  const auto sums_at = [&](int64_t part, int64_t panel, int64_t row) {
    return sums.data() + part * part_floats + outputs * panels.first(panel) +
           row * panels.width(panel);
  };
  device.pool().for_each(parts * division.tasks(), [&](int64_t task, int thread) {
    const int64_t part = task / division.tasks();
    const Interval own = Interval{0, pixels}.part(part, parts);
    const Range block = division.rows_of(task % division.tasks());
    const Interval mine = division.panels_of(task % division.tasks());
    for (int64_t first = own.first; first < own.end; first += kDepthBlock) {
      const int64_t count = std::min(kDepthBlock, own.end - first);
      gather(stencil, x, {first, count}, rows.data(thread), row_step);
      for (int64_t row = 0; row < count; ++row) {
        std::fill_n(rows.data(thread) + row * row_step + depth, panels.total_width() - depth, 0.0F);
        // dy's own rows may be a power of two apart.
        std::copy_n(dy.as<float>() + (first + row) * dy.pitch + block.first, block.count,
                    gradients.data(thread) + row * dy_step);
      }
      for (int64_t panel = mine.first; panel < mine.end; ++panel) {
        multiply({.rows = block.count,
                  .depth = count,
                  .width = panels.width(panel),
                  .a = gradients.data(thread),
                  .a_row = 1,
                  .a_step = dy_step,
                  .b = rows.data(thread) + panels.first(panel),
                  .b_step = row_step,
                  .c = sums_at(part, panel, block.first),
                  .add = first > own.first});
      }
    }
  });

  device.pool().for_each(outputs, [&](int64_t row, int /*thread*/) {
    float* const out = dw.as<float>() + dw.pixel(row, 0, 0) * dw.pitch;
    if (!dw.adds()) std::fill_n(out, std::ssize(stencil.taps) * dw.pitch, 0.0F);
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      float* from = sums_at(0, panel, row);
      for (int64_t part = 1; part < parts; ++part) {
        const float* const more = sums_at(part, panel, row);
        for (int64_t i = 0, width = panels.width(panel); i < width; ++i) from[i] += more[i];
      }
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
