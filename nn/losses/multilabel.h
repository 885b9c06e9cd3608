#pragma once

#include "core/tensor.h"

namespace unet {

// The losses of classes that may overlap. `labels` say which pixels count, and `bits` which classes
// each has: see core/image/labels.h.

/// These pixels' share of Σ weight · BCEWithLogits / count, fp32 [1], with `count` and `focal` as
/// for cross_entropy(). weights: fp32 [2, classes], for a pixel without the class and with it.
Tensor binary_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& bits,
                            const Tensor& count, const Tensor& weights, bool focal = false);

/// dice_loss(), of sigmoids.
Tensor sigmoid_dice_loss(const Tensor& logits, const Tensor& labels, const Tensor& bits,
                         const Tensor& weights, float factor);

}  // namespace unet
