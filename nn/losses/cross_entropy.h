#pragma once

#include "core/tensor.h"
#include "nn/ops/open_head.h"

namespace unet {

// weights: fp32 [classes], what a pixel of each counts for, as in PyTorch. Undefined: 1.

/// The pixels that are not ignored, of these labels alone.
Tensor count_own_labelled(const Tensor& labels, const Tensor& weights = {});

/// The same for the whole batch: one collective.
Tensor count_labelled(const Tensor& labels, const Tensor& weights = {});

/// These pixels' share of the batch's mean cross-entropy, fp32 [1]. `count` is the whole batch's,
/// so the shares and their gradients add up, however the batch is cut over ranks or strips.
/// With `focal`, each pixel counts by the square of the probability that it gives to other classes.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& count,
                     const Tensor& weights = {}, bool focal = false);

/// The same for logits that nothing else reads, in one pass with its gradient: it seeds the logits'
/// with that of `factor` (fp32 [1]) times the loss, and records nothing.
Tensor seed_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& count,
                          const Tensor& weights, bool focal, const Tensor& factor);

/// The same for the logits that an open head would give, in one pass with all the gradients, which
/// overwrites the features. The result's gradient must then be seeded with `factor`.
Tensor head_cross_entropy(const OpenHead& open, const Tensor& labels, const Tensor& count,
                          const Tensor& weights, bool focal, const Tensor& factor);

}  // namespace unet
