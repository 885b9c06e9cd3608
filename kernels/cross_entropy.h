#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// The shape of an fp64 count of pixels. The count is its first element.
inline constexpr Shape kCountShape = Shape::vector(kPackSize);

// weights: fp32 [classes], what a pixel of each counts for. If they are absent, each counts for 1.

/// Counts the labels that are not ignored.
void count_labelled(Stream& stream, ConstView labels, ConstView weights, View count);

/// loss = Σ −weights[label] · ln softmax(logits)[label] / count, over the pixels that are not
/// ignored; 0 if the count is. The count may cover more pixels than these. loss: fp32 [1].
/// With `focal`, each term is multiplied by (1 − softmax(logits)[label])².
/// The same pass gives `dlogits`, if that is wanted, for the loss's gradient `dloss`: fp32 [1].
/// Then `loss` may be absent.
void cross_entropy(Stream& stream, ConstView logits, ConstView labels, ConstView weights,
                   bool focal, ConstView count, View loss, ConstView dloss = {},
                   GradView dlogits = {});

}  // namespace unet::kernels
