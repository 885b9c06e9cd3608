#pragma once

#include "core/tensor.h"

namespace unet {

/// The slope of PyTorch's LeakyReLU, and nnU-Net's.
inline constexpr float kLeakyReluSlope = 0.01F;

struct InstanceNormOptions {
  Tensor residual;
  bool leaky_relu = false;
  /// Nothing else reads x, so in inference the result takes its place.
  bool in_place = false;
};

/// leaky_relu(norm(x) · weight + bias + residual), as far as asked, with the statistics of each
/// item's own pixels. weight and bias are fp32 [C]. If x is a shard, it makes one collective in
/// each direction.
Tensor instance_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                     const InstanceNormOptions& options = {});

}  // namespace unet
