#pragma once

#include "core/tensor.h"
#include "nn/ops/batch_norm.h"

namespace unet {

/// A convolution's result before its bias and its ReLU, with four channels for each of the
/// output's.
struct Upsampled {
  Tensor value;
  Tensor bias;  ///< fp32, or undefined.
  bool blur = false;
};

/// pixel_shuffle(relu(value + bias)), perhaps blurred, in plain ops.
Tensor upsample(const Upsampled& deep);

/// Whether join() can do in one pass what otherwise takes one for each of its parts.
bool joins_at_once(const Upsampled& deep, const Tensor& skip);

/// Where a decoder's level meets the encoder's: concat(upsample(deep), relu(batch_norm(skip))), or
/// without a norm concat(upsample(deep), skip). An upsampled map of another size is resized to the
/// skip's. Where it can, each half is written straight into its channels of the result, and each
/// gradient read from there.
Tensor join(Upsampled deep, const Tensor& skip, const BatchNormOperands* norm = nullptr);

}  // namespace unet
