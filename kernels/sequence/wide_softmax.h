#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// With more classes, as in a vocabulary, one thread for each pixel would leave most of a GPU idle,
/// and its loads would not coalesce.
inline constexpr int64_t kWideClasses = 1024;

/// cross_entropy() with a warp for each softmax, and a thread for each pack of the gradient. `sum`
/// gets the sum of the pixels' terms: fp64, of kCountShape.
void wide_cross_entropy(Stream& stream, ConstView logits, ConstView labels, ConstView weights,
                        bool focal, ConstView count, View sum, ConstView dloss, GradView dlogits);

}  // namespace unet::kernels
