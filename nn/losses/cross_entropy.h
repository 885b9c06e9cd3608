#pragma once

#include "core/tensor.h"

namespace unet {

/// The pixels of the whole batch that are not ignored: one collective.
Tensor count_labelled(const Tensor& labels);

/// These pixels' share of the batch's mean cross-entropy, fp32 [1]. `count` is the whole batch's,
/// so the shares and their gradients add up, however the batch is cut over ranks or strips.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& count);

}  // namespace unet
