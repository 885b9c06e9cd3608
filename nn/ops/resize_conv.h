#pragma once

#include "nn/ops/conv.h"

namespace unet {

/// Whether resize_conv2d() can take x to this size: exactly twice that of a whole image, whose
/// channels are a multiple of 32. It has no trace.
bool can_resize_conv(const Tensor& x, Extent size);

/// conv2d(concat(x doubled by nearest neighbours, skip)) with a padded 3×3 window, and a ReLU if
/// asked. It stores neither the doubled map nor the joined one. `skip` may be undefined.
Tensor resize_conv2d(const Tensor& x, const Tensor& skip, const ConvOperands& operands, bool relu);

}  // namespace unet
