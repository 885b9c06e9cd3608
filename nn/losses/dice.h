#pragma once

#include <functional>

#include "core/op.h"

namespace unet {

/// factor · Σ weights[c] · (1 − soft Dice), over these images and the classes: fp32 [1]. Ignored
/// pixels are in no sum. weights: fp32 [classes].
/// Of shards it takes one collective, and rank 0 gets all of the value.
Tensor dice_loss(const Tensor& logits, const Tensor& labels, const Tensor& weights, float factor);

/// What every Dice loss does with the sums that `sum_overlaps` writes. See kernels/dice.h.
struct DiceValue {
  Tensor loss;
  Tensor slopes;
};
DiceValue dice_of(const Op& op, const Tensor& logits, const Tensor& weights, float factor,
                  const std::function<void(View overlaps)>& sum_overlaps);

}  // namespace unet
