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
  ConstView bias;  ///< If the call fuses one: in the activations' type.
  ConstView residual;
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
/// If the device tunes, the call's first run replaces it by the fastest of all such engines,
/// unless an earlier process has found that.
ConvEngine choose_engine(Device& device, const ConvCall& call);

/// Whether a fused call has such an engine, and one with tensor cores.
bool can_fuse(Device& device, const ConvCall& call);

/// Such as "cuDNN 9.19.0".
std::string cudnn_version();

void run_cudnn(Stream& stream, const ConvCall& call, const ConvOperands& operands,
               const Buffer& workspace);

}  // namespace unet::kernels::cuda
