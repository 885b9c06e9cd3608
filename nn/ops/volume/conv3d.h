#pragma once

#include <cstdint>

#include "core/tensor.h"
#include "core/volume/volume.h"

namespace unet {

/// A box that slides over volumes, padded so that n voxels become ceil(n / stride).
struct Window3d {
  Extent slice;          ///< Of the input.
  Index3 size{1, 1, 1};  ///< Odd.
  Index3 stride{1, 1, 1};

  Extent output_slice() const {
    return {ceil_div(slice.h, stride[1]), ceil_div(slice.w, stride[2])};
  }
};

struct Conv3dOperands {
  int64_t out_channels = 0;
  Window3d window;
  Tensor filter;  ///< Of filter3d_shape(), in the activations' type.
  Tensor bias;    ///< fp32 [out_channels], or undefined.
};

constexpr Shape filter3d_shape(int64_t rows, const Index3& size, int64_t columns) {
  return volume_shape(padded(rows), size, columns);
}

/// x ⋆ filter + bias. x has a volume_shape(), and may be a slab.
Tensor conv3d(const Tensor& x, const Conv3dOperands& operands);

}  // namespace unet
