#pragma once

#include "core/tensor.h"
#include "nn/ops/activation.h"
#include "nn/ops/epilogue.h"

namespace unet {

/// fp32 [C] each, but for `batches`, which is I64 [1].
struct BatchNormOperands {
  Tensor weight;
  Tensor bias;
  Tensor running_mean;
  Tensor running_variance;
  Tensor batches;
};

/// relu(norm(x) + residual), as far as asked. The context's mode says which statistics it uses and
/// whether it updates the running ones. If the context syncs batch norm or x is a shard, a pass
/// that uses the batch's statistics makes one collective in each direction, also on a rank with no
/// image.
Tensor batch_norm(const Tensor& x, const BatchNormOperands& operands, const Finish& finish = {});

/// activate(batch_norm(x)). With a SiLU, it neither stores nor keeps what lies between the two.
Tensor batch_norm_activated(const Tensor& x, const BatchNormOperands& operands,
                            Activation activation);

}  // namespace unet
