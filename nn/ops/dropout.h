#pragma once

#include "core/tensor.h"
#include "kernels/dropout.h"

namespace unet {

/// In evaluation it is x itself. seeds: I64 [N], one for each image, so that what an image loses
/// depends neither on the rank that has it nor on how often the pass is run.
Tensor dropout(const Tensor& x, const Tensor& seeds, const kernels::Dropout& how);

// The ops below take the chance `p`, and a number that tells their layer's draws from the others'.

inline Tensor dropout(const Tensor& x, const Tensor& seeds, float p, uint64_t layer) {
  return dropout(x, seeds, {p, layer});
}

/// Drops whole channels of a sample, at all its pixels or time steps: PyTorch's Dropout1d and
/// Dropout2d, and fastai's RNNDropout.
inline Tensor channel_dropout(const Tensor& x, const Tensor& seeds, float p, uint64_t layer) {
  return dropout(x, seeds, {p, layer, kernels::Dropout::Unit::kChannel});
}

/// Drops elements of a weight, as DropConnect does. seed: I64 [1], the same on every rank.
Tensor weight_dropout(const Tensor& weight, const Tensor& seed, float p, uint64_t layer);

/// The same for whole rows of a matrix, such as an embedding's.
Tensor row_dropout(const Tensor& weight, const Tensor& seed, float p, uint64_t layer);

}  // namespace unet
