// What the kernels of all optimisers are given.
#pragma once

#include "core/view.h"

namespace unet::kernels {

/// Each group of parameters has a learning rate of its own. The image networks use the first three.
inline constexpr int kMaxParameterGroups = 8;
inline constexpr int kParameterGroups = 3;

/// The flat buffers are [chunks, kParameterChunk], and each chunk belongs to one parameter. It is
/// also 256 bytes in half precision, which aligns every parameter for cuDNN.
inline constexpr int64_t kParameterChunk = 128;

/// One byte a chunk says how it is updated: its group, plus these flags.
inline constexpr uint8_t kTagGroupMask = kMaxParameterGroups - 1;
inline constexpr uint8_t kTagDecays = 8;
inline constexpr uint8_t kTagFrozen = 16;

/// The values that a schedule sets. They lie in device memory as fp64, so that a step's launches
/// are the same from one step to the next.
struct StepSettings {
  double lr[kMaxParameterGroups] = {};
  double beta1 = 0.9;  ///< Or the momentum.
  double beta2 = 0.99;
  double epsilon = 1e-5;
  double weight_decay = 0.01;

  static constexpr Shape kShape{1, 1, 1, kMaxParameterGroups + 4};
};

/// The operands of one update of all parameters.
struct Update {
  View weights;       ///< fp32.
  View half_weights;  ///< The 16-bit copy that convolutions read; absent in fp32.
  ConstView gradients;
  ConstView tags;          ///< U8 [chunks].
  ConstView settings;      ///< StepSettings.
  ConstView status;        ///< StepStatus. Unless it is usable, nothing may change.
  ConstView loss_scale;    ///< fp32 [1]: the gradients are so many times too large.
  ConstView squared_norm;  ///< fp32 [1], of those; absent if they are not to be clipped.
  double max_grad_norm = 0;
};

}  // namespace unet::kernels
