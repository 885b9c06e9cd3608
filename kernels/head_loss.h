// A U-Net's 1×1 head, the cross-entropy, their gradients and that of the ReLU before them, in one
// pass over the map. It is for GPUs in 16 bits, where each of those alone waits on memory.
#pragma once

#include "core/device.h"
#include "core/view.h"

namespace unet::kernels {

/// What a block's shared memory and a thread's registers have room for.
inline constexpr int64_t kMaxHeadChannels = 104;
inline constexpr int64_t kMaxHeadClasses = 16;

bool has_head_loss(const Device& device, DType dtype, int64_t channels, int64_t classes);

struct HeadLoss {
  ConstView filter;  ///< [padded(K), 1, 1, C], in x's type.
  ConstView bias;    ///< fp32 [K].
  // As for cross_entropy().
  ConstView labels;
  ConstView class_weights;
  bool focal = false;
  ConstView count;
  ConstView dloss;
};

/// fp64. Row k has the gradients of class k's filter, and after its padding that of its bias. The
/// last row has the sums of x's gradient, and after their padding the loss before its division.
constexpr Shape head_sums_shape(int64_t channels, int64_t classes) {
  return Shape::matrix(padded(classes) + 1, padded(channels) + kPackSize);
}

/// Replaces x, the output of a ReLU, by the gradient of that ReLU's input. The logits and their
/// gradients are rounded to x's type, as if they had been stored. loss: fp32 [1].
void head_loss(Stream& stream, const HeadLoss& head, View x, View sums, View loss);

/// Takes the parameters' gradients from those sums. `dfeature_bias` is that of a bias which was
/// added just before the ReLU.
void head_loss_parameter_grads(Stream& stream, ConstView sums, GradView dfilter, GradView dbias,
                               GradView dfeature_bias);

namespace cuda {

inline constexpr int kHeadWarps = 4;
inline constexpr int kHeadThreads = 32 * kHeadWarps;

/// Each warp writes one of the fp32 `partials`.
void head_loss(Stream& stream, const HeadLoss& head, View x, View partials);

}  // namespace cuda

}  // namespace unet::kernels
