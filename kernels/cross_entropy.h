#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// The shape of an fp64 count of pixels. The count is its first element.
inline constexpr Shape kCountShape = Shape::vector(kPackSize);

/// Counts the labels that are not ignored.
void count_labelled(Stream& stream, ConstView labels, View count);

/// loss = Σ −ln softmax(logits)[label] / count, over the pixels that are not ignored; 0 if there
/// are none. The count may cover more pixels than these. loss: fp32 [1].
void cross_entropy(Stream& stream, ConstView logits, ConstView labels, ConstView count, View loss);

/// Takes the softmax again, so the forward pass keeps nothing of its own.
void cross_entropy_backward(Stream& stream, ConstView logits, ConstView labels, ConstView count,
                            ConstView dloss, GradView dlogits);

}  // namespace unet::kernels
