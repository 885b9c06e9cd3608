#pragma once

#include "core/tensor.h"
#include "core/volume/volume.h"

namespace unet {

/// Of a transposed convolution whose kernel is as large as its stride.
struct ConvTranspose3dOperands {
  Extent slice;  ///< Of the input.
  Index3 stride{1, 1, 1};
  Tensor filter;  ///< filter3d_shape(in, stride, out), in the activations' type.
  Tensor bias;    ///< fp32 [out].
};

/// concat(conv_transpose3d(x), skip). No two taps meet, so it is one product for each of x's
/// voxels, whose results are shuffled straight into their channels. Slabs need no halo.
Tensor conv_transpose3d_concat(const Tensor& x, const ConvTranspose3dOperands& operands,
                               const Tensor& skip);

}  // namespace unet
