#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <optional>
#include <vector>
#include "core/dtype.h"

namespace unet::sim {

/// A packed NHWC or NDHWC tensor in real memory.
struct ConvTensor {
  DType dtype;
  int64_t n, c, h, w;
  std::byte* data;
  int64_t d = 1;

  int64_t elements() const { return n * c * d * h * w; }
  int64_t bytes() const { return elements() * size_of(dtype); }
};

/// As floats, with TF32's ten bits of mantissa if asked.
std::vector<float> widen(const ConvTensor& tensor, bool tf32);
void store(const std::vector<float>& values, const ConvTensor& tensor);

/// A convolution as cuDNN's descriptors state it.
struct Convolution {
  enum Result : uint8_t { kX, kW, kY };

  Result result;
  std::array<ConvTensor, 3> tensors;  ///< By Result.
  std::array<int64_t, 3> padding;     ///< Front, top and left; the sizes imply the rest.
  std::array<int64_t, 3> stride;
  float alpha;
  float beta;
  bool tf32;

  /// What follows in a fused graph: a tensor is added, whose pixels may be one for all; or with
  /// none, a ReLU. cuDNN does not promise that this one lets NaN through, so it does not.
  std::vector<std::optional<ConvTensor>> steps;

  /// By im2col and OpenBLAS, summing in fp32 and rounding once to the result's type.
  void run() const;
};

}  // namespace unet::sim
