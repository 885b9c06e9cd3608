// Resampling one axis, as tables that the host makes and kernels read. Voxel centres are at
// half-integers, edges repeat, and nothing is anti-aliased, as in skimage.transform.resize.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor.h"

namespace unet::kernels {

/// An output is (1 − weight) · input[low] + weight · input[high].
struct LinearTap {
  int32_t low = 0;
  int32_t high = 0;
  float weight = 0;
};

/// With `nearest`, both inputs are the nearest one. `offset` is added to each.
std::vector<LinearTap> linear_taps(int64_t in, int64_t out, bool nearest, int64_t offset = 0);

/// An output is the sum of `count` neighbouring inputs, from `first` on, times their weights.
struct SplineTaps {
  /// The cubic B-spline's prefilter reaches everywhere, but falls by 0.27 a voxel. Beyond these,
  /// it is below fp32's rounding.
  static constexpr int kMax = 24;

  int32_t first = 0;
  int32_t count = 1;
  float weights[kMax] = {1};
};

/// The interpolating cubic spline, with its prefilter; or the nearest input alone.
std::vector<SplineTaps> spline_taps(int64_t in, int64_t out, bool nearest);

/// Waits for the device.
template <class Entry>
Tensor upload_table(Context& context, const std::vector<Entry>& entries) {
  const auto bytes = std::as_bytes(std::span(entries));
  Tensor table = Tensor::empty(context, Shape::vector(std::ssize(bytes)), DType::kU8);
  table.write(bytes);
  return table;
}

}  // namespace unet::kernels
