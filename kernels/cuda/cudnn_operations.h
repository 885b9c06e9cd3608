// A ConvCall in the terms of cuDNN's graph API.
#pragma once

#include "kernels/cuda/cudnn.h"
#include "kernels/cuda/cudnn_descriptor.h"

namespace unet::kernels::cuda {

/// The convolution, and whatever is fused to it.
Descriptor describe_operations(cudnnHandle_t handle, const ConvCall& call);

/// Where that graph's tensors lie.
Descriptor describe_pointers(const ConvOperands& operands, const Buffer& workspace);

}  // namespace unet::kernels::cuda
