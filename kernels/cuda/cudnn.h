#pragma once

#include <cstdint>
#include <string>

#include "core/allocator.h"
#include "core/stream.h"
#include "kernels/cuda/conv.h"

namespace unet::kernels::cuda {

/// A convolution's three tensors, or their gradients. The call's pass says which one is written.
struct ConvOperands {
  ConstView x;
  ConstView w;
  ConstView y;
};

/// The engine that a call runs on.
struct ConvEngine {
  int64_t index = 0;
  int64_t workspace_bytes = 0;
  bool tensor_cores = false;
  bool reduced_precision_sums = false;
};

/// Takes the first of cuDNN's suggestions that is precompiled, repeatable, as exact as the call
/// asks and fits the device's workspace. The device remembers the choice. Throws if there is none.
ConvEngine choose_engine(Device& device, const ConvCall& call);

/// Such as "cuDNN 9.19.0".
std::string cudnn_version();

void run_cudnn(Stream& stream, const ConvCall& call, const ConvOperands& operands,
               const Buffer& workspace);

}  // namespace unet::kernels::cuda
