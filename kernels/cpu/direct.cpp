#include "kernels/cpu/direct.h"

#include <algorithm>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/cpu/division.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/stencil.h"
#include "kernels/math/activation.h"

namespace unet::kernels::cpu {
namespace {

constexpr int64_t kBlockPixels = 8 * kMicroRows;
constexpr int64_t kSlack = 3;      // That gathering and packing may write past their ends.
constexpr int64_t kMaxPanels = 8;  // That are multiplied before their sums are written out.

/// What is done to a sum before it is stored.
struct Finishing : Epilogue {
  std::optional<Activation> activation;
};

/// Finishes some channels of sums, and writes them to their place a pixel at a time, which is
/// the order of the output's memory.
void scatter(const Stencil& stencil, const float* sums, int64_t sums_row, Range pixels,
             Interval channels, const Finishing epilogue, const View output) {
  vectorized([&] {
    stencil.each_point(pixels, [=, size = stencil.output, stride = stencil.write_stride,
                                origin = stencil.origin](int64_t row, int64_t n, const Index3& at) {
      const int64_t pixel =
          Stencil::pixel_at(size, n,
                            {at[0] * stride[0] + origin[0], at[1] * stride[1] + origin[1],
                             at[2] * stride[2] + origin[2]});
      const auto* from = reinterpret_cast<const Pack*>(sums + row * sums_row);
      for (int64_t c = channels.first; c < channels.end; c += kPackSize) {
        Pack value = copy_of(*from++);
        if (epilogue.bias) value = value + load<float>(epilogue.bias, 0, c);
        if (epilogue.residual) value = value + load<float>(epilogue.residual, pixel, c);
        if (epilogue.relu) value = relu(value);
        if (epilogue.activation)
          value = math::activated(*epilogue.activation, value, output.shape.c - c);
        store<float>(output, pixel, c, value);
      }
    });
  });
}

/// The stencils are a pass's phases, and the first has the most points. A task takes the same block
/// of each, since those read the same pixels and write neighbouring ones.
void convolve(Device& device, const std::vector<Stencil>& stencils, const ConstView& input,
              const Filter& filter, const Finishing& epilogue, const View& output) {
  if (stencils[0].points() == 0) return;
  const int64_t tap_depth = input.shape.c;
  const auto depth_in = [&](const Stencil& stencil) {
    return std::ssize(stencil.taps) * tap_depth;
  };
  int64_t gathered_step = 0;
  std::vector<int64_t> first_rows(stencils.size() + 1);  // Of each one's packed weights.
  for (size_t phase = 0; phase < stencils.size(); ++phase) {
    const int64_t depth = depth_in(stencils[phase]) + kSlack;
    first_rows[phase + 1] = first_rows[phase] + depth;
    if (!stencils[phase].reads_in_place()) gathered_step = std::max(gathered_step, spread(depth));
  }
  const Division division(stencils[0].points(), kBlockPixels, output.pitch, Division::kRows,
                          device.options().threads);
  const Panels& panels = division.panels();

  const int64_t sums_row = spread(std::min(kMaxPanels * panels.widest(), panels.total_width()));

  const Scratch weights = Scratch::shared(device, first_rows.back() * panels.total_width());
  const Scratch rows = Scratch::per_thread(device, kBlockPixels * gathered_step);
  const Scratch sums = Scratch::per_thread(device, kBlockPixels * sums_row);
  if (!device.runs_kernels()) return;

  const auto packed = [&](size_t phase, int64_t panel) {
    return weights.data() + first_rows[phase] * panels.total_width() +
           (first_rows[phase + 1] - first_rows[phase]) * panels.first(panel);
  };
  for (size_t phase = 0; phase < stencils.size(); ++phase) {
    const std::vector<Stencil::Tap>& taps = stencils[phase].taps;
    // A tap whose rows run over must be packed before the next.
    const int64_t runs = depth_of(input.shape) == tap_depth ? std::ssize(taps) : 1;
    device.pool().for_each(panels.count() * runs, [&](int64_t task, int /*thread*/) {
      const int64_t panel = task / runs;
      const Interval mine = Interval{0, std::ssize(taps)}.part(task % runs, runs);
      for (int64_t tap = mine.first; tap < mine.end; ++tap) {
        filter.pack(taps[tap].index, {0, depth_of(input.shape)},
                    {panels.first(panel), panels.width(panel)},
                    packed(phase, panel) + tap * tap_depth * panels.width(panel));
      }
    });
  }

  const auto run_phase = [&](size_t phase, Range block, Interval mine, int thread) {
    const Stencil& stencil = stencils[phase];
    const bool in_place = stencil.reads_in_place();
    const int64_t row_step = in_place ? input.pitch : spread(depth_in(stencil) + kSlack);
    if (!in_place) stencil.gather(input, block, rows.data(thread), row_step);

    for (int64_t first = mine.first; first < mine.end; first += kMaxPanels) {
      const Interval run = mine.within({first, first + kMaxPanels});
      for (int64_t panel = run.first; panel < run.end; ++panel) {
        multiply({.rows = block.count,
                  .depth = depth_in(stencil),
                  .width = panels.width(panel),
                  .a = in_place ? input.as<float>() + block.first * row_step : rows.data(thread),
                  .a_row = row_step,
                  .a_step = 1,
                  .b = packed(phase, panel),
                  .b_step = panels.width(panel),
                  .c = sums.data(thread) + panels.first(panel) - panels.first(first),
                  .c_row = sums_row});
      }
      scatter(stencil, sums.data(thread), sums_row, block,
              {panels.first(first), std::min(panels.first(run.end), output.pitch)}, epilogue,
              output);
    }
  };
  device.pool().for_each(division.tasks(), [&](int64_t task, int thread) {
    for (size_t phase = 0; phase < stencils.size(); ++phase) {
      Range block = division.rows_of(task);
      block.count = std::min(block.count, stencils[phase].points() - block.first);
      if (block.count > 0) run_phase(phase, block, division.panels_of(task), thread);
    }
  });
}

}  // namespace

void direct_forward(Device& device, const Convolution& conv, ConstView x, const Filter& filter,
                    const Epilogue& epilogue, View y) {
  convolve(device, {Stencil::forward(conv, x.shape, y.shape)}, x, filter,
           {epilogue, conv.activation}, y);
}

void direct_input_grad(Device& device, const Convolution& conv, ConstView dy, const Filter& filter,
                       const Epilogue& epilogue, View dx) {
  convolve(device, Stencil::backward(conv, dx.shape, dy.shape), dy, filter, {epilogue}, dx);
}

// dw = dyᵀ · rows, a sum over pixels. A small dw has too few blocks to go round, so the pixels are
// cut into parts, by the shapes alone. Each has sums of its own, which are joined in order.
void direct_weight_grad(Device& device, const Convolution& conv, ConstView x, ConstView dy,
                        GradView dw) {
  constexpr int64_t kMaxParts = 128;
  constexpr int64_t kMinPartPixels = 4 * kDepthBlock;
  constexpr int64_t kMaxSums = int64_t{1} << 22;

  const Stencil stencil = Stencil::forward(conv, x.shape, dy.shape);
  const int64_t tap_depth = x.shape.c;
  const int64_t depth = std::ssize(stencil.taps) * tap_depth;
  const int64_t outputs = dy.shape.c;
  const int64_t pixels = dy.shape.pixels();
  const int64_t parts = std::clamp<int64_t>(
      std::min(pixels / kMinPartPixels, kMaxSums / (outputs * depth)), 1, kMaxParts);
  const Division division(outputs, round_up(outputs, 2 * kMicroRows), depth, Division::kRows,
                          static_cast<int>(ceil_div(device.options().threads, parts)));
  const Panels& panels = division.panels();
  // Operands are copied if their rows are too short for whole vectors, or crowd into a few sets of
  // the cache.
  const auto crowds = [](const ConstView& view) { return view.pitch % 128 == 0; };
  const bool x_in_place = stencil.reads_in_place() && panels.total_width() <= x.pitch && !crowds(x);
  const int64_t row_step = x_in_place ? x.pitch : spread(panels.total_width() + kSlack);
  const int64_t dy_step = crowds(dy) ? spread(division.block()) : dy.pitch;
  const int64_t part_floats = outputs * panels.total_width();

  const Scratch rows = Scratch::per_thread(device, x_in_place ? 0 : kDepthBlock * row_step);
  const Scratch gradients = Scratch::per_thread(device, crowds(dy) ? kDepthBlock * dy_step : 0);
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
      const float* const own_dy = dy.as<float>() + first * dy.pitch + block.first;
      if (!x_in_place) stencil.gather(x, {first, count}, rows.data(thread), row_step);
      for (int64_t row = 0; row < count; ++row) {
        if (!x_in_place)
          std::fill_n(rows.data(thread) + row * row_step + depth, panels.total_width() - depth,
                      0.0F);
        if (crowds(dy))
          std::copy_n(own_dy + row * dy.pitch, block.count, gradients.data(thread) + row * dy_step);
      }
      const float* const own_x = x_in_place ? x.as<float>() + first * x.pitch : rows.data(thread);
      for (int64_t panel = mine.first; panel < mine.end; ++panel) {
        multiply({.rows = block.count,
                  .depth = count,
                  .width = panels.width(panel),
                  .a = crowds(dy) ? gradients.data(thread) : own_dy,
                  .a_row = 1,
                  .a_step = dy_step,
                  .b = own_x + panels.first(panel),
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
