#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

inline constexpr int kParameterGroups = 3;

/// The flat buffers are [chunks, kAdamChunk], and each chunk belongs to one parameter. It is also
/// 256 bytes in half precision, which aligns every parameter for cuDNN.
inline constexpr int64_t kAdamChunk = 128;

/// One byte a chunk says how it is updated: its group, plus these flags.
inline constexpr uint8_t kTagGroupMask = 3;
inline constexpr uint8_t kTagDecays = 4;
inline constexpr uint8_t kTagFrozen = 8;

/// The values that a schedule sets. They lie in device memory as fp64, so that a step's launches
/// are the same from one step to the next.
struct AdamSettings {
  double lr[kParameterGroups] = {};
  double beta1 = 0.9;
  double beta2 = 0.99;
  double epsilon = 1e-5;
  double weight_decay = 0.01;

  static constexpr Shape kShape{1, 1, 1, kParameterGroups + 4};
};

struct AdamState {
  View weights;       ///< fp32.
  View half_weights;  ///< The 16-bit copy that convolutions read; absent in fp32.
  View mean;          ///< fp32.
  View square;        ///< fp32.
  View steps;         ///< I64 [1]: the updates so far.
  ConstView tags;     ///< U8 [chunks].
};

/// fastai's Adam with decoupled weight decay, over all parameters at once. It divides the gradients
/// by `loss_scale` (fp32 [1]), and changes nothing unless the StepStatus in `status` is usable.
/// If `max_norm` is not 0, a gradient whose norm is more than that is scaled down to it.
void adam(Stream& stream, const AdamState& state, ConstView gradients, ConstView settings,
          ConstView loss_scale, ConstView status, double max_norm = 0);

}  // namespace unet::kernels
