#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/bias.h"

namespace unet::kernels {

// Batch norm comes in stages, so that ranks can add up their sums in between.

inline constexpr double kBatchNormEpsilon = 1e-5;
inline constexpr double kBatchNormMomentum = 0.1;

/// Σx, Σx² and the count for each channel, in fp64.
constexpr Shape moments_shape(int64_t channels) { return Shape::matrix(3, padded(channels)); }
/// The mean, 1 / deviation and 1 / count that a pass normalises with, in fp32.
constexpr Shape statistics_shape(int64_t channels) { return Shape::matrix(3, channels); }
/// The means of dy and of dy · x̂, in fp32.
constexpr Shape grad_means_shape(int64_t channels) { return Shape::matrix(2, channels); }

/// fp32 [C] each, and an int64 count of training passes.
struct RunningStatistics {
  View mean;
  View variance;
  View batches;
};

/// Keeps its precision when the mean dwarfs the deviation.
void batch_norm_moments(Stream& stream, ConstView x, View moments);

/// The statistics of a batch. Also updates `running`, unless its views are absent.
void batch_norm_statistics(Stream& stream, ConstView moments, const RunningStatistics& running,
                           View statistics);

/// Both of those in one launch fewer, where no other rank adds to the moments. x is not empty.
void batch_norm_own_statistics(Stream& stream, ConstView x, const RunningStatistics& running,
                               View statistics);

/// The running statistics in the same form. They do not depend on x, which a zero 1 / count says.
void batch_norm_statistics(Stream& stream, const RunningStatistics& running, View statistics);

struct BatchNormInputs {
  ConstView x;
  ConstView statistics;
  ConstView weight;   ///< fp32 [C].
  bool silu = false;  ///< In place of the ReLU, with no residual.
};

/// y = relu(x̂ · weight + bias + residual), as far as the epilogue asks. The bias is required.
void batch_norm(Stream& stream, const BatchNormInputs& inputs, const Epilogue& epilogue, View y);

/// What tells where a ReLU let a value through: y; or, if there was no residual, the bias, with
/// which y is worked out again. A SiLU needs the bias, too. Without either, both are absent.
struct NormMask {
  ConstView y;
  ConstView bias;
};

/// The parameters' gradients, and this rank's share of the means that dx needs.
void batch_norm_backward_sums(Stream& stream, const BatchNormInputs& inputs, const NormMask& mask,
                              ConstView dy, GradView dweight, GradView dbias, View grad_means);

void batch_norm_backward(Stream& stream, const BatchNormInputs& inputs, const NormMask& mask,
                         ConstView dy, ConstView grad_means, GradView dx, GradView dresidual);

}  // namespace unet::kernels
