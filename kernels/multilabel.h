// The losses and counts of classes that may overlap. p is the sigmoid of a logit, and y its class's
// bit: see core/image/labels.h. Pixels whose label is ignored are in no sum.
#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// What a network's logits should be.
struct MultilabelTruth {
  ConstView labels;
  ConstView bits;
};

/// loss = −Σ (weights[0][c] · (1 − y) · ln (1 − p) + weights[1][c] · y · ln p) / count.
/// weights: fp32 [2, classes]. The rest is as for cross_entropy().
void binary_cross_entropy(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                          ConstView weights, bool focal, ConstView count, View loss,
                          ConstView dloss = {}, GradView dlogits = {});

// The two stages of kernels/dice.h that read the logits.
void sigmoid_dice_overlaps(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                           View overlaps);
void sigmoid_dice_backward(Stream& stream, ConstView logits, const MultilabelTruth& truth,
                           ConstView slopes, ConstView dloss, GradView dlogits);

/// For each class, in fp64: the pixels that are rightly predicted to have it, those that have it,
/// those that are predicted to, and all that count.
constexpr Shape decisions_shape(int64_t classes) { return Shape::matrix(4, padded(classes)); }
void count_decisions(Stream& stream, ConstView logits, const MultilabelTruth& truth, View counts);

}  // namespace unet::kernels
