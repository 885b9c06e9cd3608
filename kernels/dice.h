#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// The soft Dice loss comes in stages, so that the parts of an image can add up their sums in
// between.

/// Σ p · y and Σ (p + y) for each image and class, in fp64, where p is the softmax and y is
/// one-hot.
constexpr Shape overlaps_shape(const Shape& logits) { return {logits.n, 1, 2, padded(logits.c)}; }
/// For each image and class, the loss's slope at a pixel is a · y + b. This has a above b, in fp32.
constexpr Shape slopes_shape(const Shape& logits) { return {logits.n, 1, 2, logits.c}; }

/// Over the pixels that are not ignored.
void dice_overlaps(Stream& stream, ConstView logits, ConstView labels, View overlaps);

/// loss = factor · Σ weights[c] · (1 − (2 Σ p · y + ε) / (Σ (p + y) + ε)), over images and classes.
void dice_loss(Stream& stream, ConstView overlaps, ConstView weights, float factor, View loss,
               View slopes);

void dice_backward(Stream& stream, ConstView logits, ConstView labels, ConstView slopes,
                   ConstView dloss, GradView dlogits);

}  // namespace unet::kernels
