// Naive references for the ops on volumes, which are [N, D, H * W, C] here too.
#pragma once

#include "nn/ops/volume/conv3d.h"
#include "tests/support/norm.h"

namespace unet::test {

/// w: [K, the window's depth, its taps in a slice, C].
inline Array naive_conv3d(const Array& x, const Array& w, const Window3d& window) {
  const Index3 in{x.shape.h, window.slice.h, window.slice.w};
  const Index3& size = window.size;
  const Index3& stride = window.stride;
  Index3 out{};
  for (int axis = 0; axis < 3; ++axis) out[axis] = (in[axis] - 1) / stride[axis] + 1;

  const int64_t channels = x.shape.c;
  return Array::of(volume_shape(x.shape.n, out, w.shape.n), [&](auto n, auto z, auto yx, auto k) {
    double sum = 0;
    for (int64_t q = 0; q < size[0]; ++q) {
      for (int64_t r = 0; r < size[1]; ++r) {
        for (int64_t s = 0; s < size[2]; ++s) {
          const Index3 at{z * stride[0] + q - size[0] / 2,
                          yx / out[2] * stride[1] + r - size[1] / 2,
                          yx % out[2] * stride[2] + s - size[2] / 2};
          if (std::ranges::min(at) < 0 || at[0] >= in[0] || at[1] >= in[1] || at[2] >= in[2])
            continue;
          const int64_t voxel = ((n * in[0] + at[0]) * in[1] + at[1]) * in[2] + at[2];
          const int64_t tap = ((k * size[0] + q) * size[1] + r) * size[2] + s;
          for (int64_t c = 0; c < channels; ++c)
            sum += x.values[voxel * channels + c] * w.values[tap * channels + c];
        }
      }
    }
    return sum;
  });
}

/// w: [C, the stride's depth, its voxels in a slice, K].
inline Array naive_conv_transpose3d(const Array& x, const Array& w, Extent slice,
                                    const Index3& stride) {
  const Index3 out{x.shape.h * stride[0], slice.h * stride[1], slice.w * stride[2]};
  return Array::of(volume_shape(x.shape.n, out, w.shape.c), [&](auto n, auto z, auto yx, auto k) {
    const int64_t row = yx / out[2];
    const int64_t column = yx % out[2];
    double sum = 0;
    for (int64_t c = 0; c < x.shape.c; ++c) {
      sum += x.at(n, z / stride[0], row / stride[1] * slice.w + column / stride[2], c) *
             w.at(c, z % stride[0], row % stride[1] * stride[2] + column % stride[2], k);
    }
    return sum;
  });
}

inline Array naive_avg_pool3d(const Array& x, Extent slice, const Index3& stride) {
  const Index3 out{x.shape.h / stride[0], slice.h / stride[1], slice.w / stride[2]};
  Array y{volume_shape(x.shape.n, out, x.shape.c)};
  Array::of(x.shape, [&](auto n, auto z, auto yx, auto c) {
    return y.at(n, z / stride[0], yx / slice.w / stride[1] * out[2] + yx % slice.w / stride[2],
                c) += x.at(n, z, yx, c) / static_cast<double>(voxels_in(stride));
  });
  return y;
}

inline Array naive_instance_norm(const Array& x, const Array& weight, const Array& bias) {
  Array y{x.shape, {}};
  for (int64_t n = 0; n < x.shape.n; ++n) {
    const Array item = Array::of(x.shape.with_batch(1),
                                 [&](auto, auto z, auto yx, auto c) { return x.at(n, z, yx, c); });
    const Array normed = naive_norm(item, naive_moments(item), weight, bias);
    y.values.insert(y.values.end(), normed.values.begin(), normed.values.end());
  }
  return y;
}

inline Array naive_leaky_relu(Array x) {
  for (double& value : x.values) value *= value > 0 ? 1 : 0.01;
  return x;
}

inline Array naive_concat(const Array& a, const Array& b) {
  return Array::of(a.shape.with_channels(a.shape.c + b.shape.c),
                   [&](auto n, auto z, auto yx, auto c) {
                     return c < a.shape.c ? a.at(n, z, yx, c) : b.at(n, z, yx, c - a.shape.c);
                   });
}

}  // namespace unet::test
