#include "kernels/cpu/stencil.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "kernels/cpu/vectorized.h"

namespace unet::kernels::cpu {
namespace {

using Four = float __attribute__((vector_size(16)));
using Eight = float __attribute__((vector_size(32)));

/// Calls visit(place) for each place in a box of that size, in the order of memory.
template <class Visit>
void each_place(const Index3& size, const Visit& visit) {
  for (int64_t i = 0; i < voxels_in(size); ++i)
    visit(Index3{i / size[2] / size[1], i / size[2] % size[1], i % size[2]});
}

bool lies_in(const Index3& size, const Index3& at, const Index3& offset) {
  const auto along = [&](int axis) {
    return static_cast<uint64_t>(at[axis] + offset[axis]) < static_cast<uint64_t>(size[axis]);
  };
  return along(0) && along(1) && along(2);
}

}  // namespace

Stencil Stencil::forward(const Convolution& conv, const Shape& x, const Shape& y) {
  const Window& window = conv.window;
  Stencil stencil{.batch = x.n,
                  .input = {1, x.h, x.w},
                  .grid = {1, y.h, y.w},
                  .read_stride = {1, window.stride, window.stride}};
  Index3 size{1, window.size, window.size};
  Index3 padding{0, window.padding.top, window.padding.left};
  if (conv.slices) {
    const auto& [down, across] = *conv.slices;
    stencil.input = {x.h, down.input, across.input};
    stencil.grid = {y.h, down.output(), across.output()};
    stencil.read_stride = {window.stride, down.stride, across.stride};
    size = {window.size, down.size, across.size};
    padding = {window.padding.top, down.padding(), across.padding()};
  }
  stencil.output = stencil.grid;
  each_place(size, [&](const Index3& at) {
    stencil.taps.push_back(
        {std::ssize(stencil.taps), {at[0] - padding[0], at[1] - padding[1], at[2] - padding[2]}});
  });
  return stencil;
}

std::vector<Stencil> Stencil::backward(const Convolution& conv, const Shape& x, const Shape& y) {
  const Stencil whole = forward(conv, x, y);
  const Index3& stride = whole.read_stride;
  std::vector<Stencil> phases;
  each_place(stride, [&](const Index3& phase) {
    Stencil stencil{.batch = x.n,
                    .input = whole.output,
                    .output = whole.input,
                    .write_stride = stride,
                    .origin = phase};
    for (int axis = 0; axis < 3; ++axis)
      stencil.grid[axis] = ceil_div(whole.input[axis] - phase[axis], stride[axis]);
    for (const Tap& tap : whole.taps) {
      Tap turned{std::ssize(whole.taps) - 1 - tap.index};
      bool reaches = true;
      for (int axis = 0; axis < 3; ++axis) {
        reaches = reaches && (phase[axis] - tap.offset[axis]) % stride[axis] == 0;
        turned.offset[axis] = (phase[axis] - tap.offset[axis]) / stride[axis];
      }
      if (reaches) stencil.taps.push_back(turned);
    }
    phases.push_back(std::move(stencil));
  });
  return phases;
}

void Stencil::gather(const ConstView from, Range points, float* rows, int64_t row_step) const {
  if (taps.empty()) return;
  std::vector<int64_t> distances(taps.size());  // In floats.
  for (size_t i = 0; i < taps.size(); ++i)
    distances[i] = pixel_at(input, 0, taps[i].offset) * from.pitch;

  const auto gather_by = [&](const auto& copy) {
    vectorized([&] {
      each_point(points, [&, all = std::span<const int64_t>(distances), depth = from.shape.c](
                             int64_t row, int64_t n, const Index3& point) {
        const Index3 at{point[0] * read_stride[0], point[1] * read_stride[1],
                        point[2] * read_stride[2]};
        const float* const corner = from.as<float>() + pixel_at(input, n, at) * from.pitch;
        const auto is_inside = [&](size_t tap) { return lies_in(input, at, taps[tap].offset); };
        float* out = rows + row * row_step;
        if (is_inside(0) && is_inside(all.size() - 1)) {  // They are opposite corners.
          for (size_t i = 0; i < all.size(); ++i, out += depth) copy(corner + all[i], out, true);
        } else {
          for (size_t i = 0; i < all.size(); ++i, out += depth)
            copy(corner + all[i], out, is_inside(i));
        }
      });
    });
  };
  // A call for each tap would take longer than its few moves.
  const auto in_runs_of = [depth = from.shape.c]<class Run>(Run zeros) {
    return [=](const float* in, float* out, bool inside) {
      for (int64_t c = 0; c < depth; c += sizeof(Run) / sizeof(float)) {
        Run run = zeros;
        if (inside) std::memcpy(&run, in + c, sizeof run);
        std::memcpy(out + c, &run, sizeof run);
      }
    };
  };
  if (from.shape.c == 1) {
    gather_by([](const float* in, float* out, bool inside) { *out = inside ? *in : 0; });
  } else if (from.shape.c % kPackSize == 0) {
    gather_by(in_runs_of(Eight{}));
  } else {
    gather_by(in_runs_of(Four{}));
  }
}

}  // namespace unet::kernels::cpu
