#pragma once

#include "core/tensor.h"

namespace unet {

/// factor · Σ weights[c] · (1 − soft Dice), over these images and the classes: fp32 [1]. Ignored
/// pixels are in no sum. weights: fp32 [classes].
/// Of shards it takes one collective, and rank 0 gets all of the value.
Tensor dice_loss(const Tensor& logits, const Tensor& labels, const Tensor& weights, float factor);

}  // namespace unet
