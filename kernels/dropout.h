#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

struct Dropout {
  /// What one draw keeps or drops: an activation, a channel of an image, a pixel, or an element of
  /// a weight. For the last three, the chance is rounded up to a multiple of 2^-16.
  enum class Unit : uint8_t { kElement, kChannel, kPixel, kWeight };

  float chance = 0;
  uint64_t layer = 0;  ///< Layers that differ in this draw apart.
  Unit unit = Unit::kElement;
};

/// Zeros some of x, and scales the rest by 1 / (1 − chance). Which, is a function of each image's
/// seed (I64 [N]), so the same call also serves the gradient.
void dropout(Stream& stream, const Dropout& how, ConstView seeds, ConstView x, GradView y);

}  // namespace unet::kernels
