#pragma once

#include "core/tensor.h"
#include "kernels/copy_samples.h"

namespace unet {

// Between tensors and a caller's memory. That may be the host's, and then a GPU is waited for; or
// the context's own GPU's, and then it is not.

using kernels::Samples;

/// Samples where the context's kernels can read them.
struct Reachable {
  Reachable(Context& context, const Samples& given);

  Samples samples;
  Tensor copy;  ///< Undefined if they were there already.
};

/// Of a U8 or fp32 tensor.
Samples samples_of(const Tensor& tensor);

/// fp32, whatever the samples are.
Tensor receive(Context& context, const Samples& from);

/// to = factor · from.
void deliver(const Tensor& from, const Samples& to, float factor = 1);

/// The tensor itself, if it has that type.
Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace unet
