#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/batch_norm.h"

namespace unet::kernels {

// Instance norm is a batch norm in which each channel of each item is a channel of its own. So its
// moments and statistics have the shapes in kernels/batch_norm.h, for this many channels.

constexpr int64_t instance_channels(const Shape& x) { return x.n * padded(x.c); }

/// For ranks to add up, and give to batch_norm_statistics().
void instance_norm_moments(Stream& stream, ConstView x, View moments);

/// Where no other rank adds to the moments.
void instance_norm_statistics(Stream& stream, ConstView x, View statistics);

struct InstanceNormInputs {
  ConstView x;
  ConstView statistics;
  ConstView weight;  ///< fp32 [C].
  ConstView bias;
  float negative_slope = 1;  ///< Of the leaky ReLU. It is above zero.
};

/// y = leaky_relu(x̂ · weight + bias + residual). The residual may be absent, and y may be x.
void instance_norm(Stream& stream, const InstanceNormInputs& inputs, ConstView residual, View y);

// In the backward pass, y tells the ReLU's two sides apart if there was a residual. Otherwise it is
// absent, and worked out again.

/// The parameters' gradients, and this rank's share of the means that dx needs.
void instance_norm_backward_sums(Stream& stream, const InstanceNormInputs& inputs, ConstView y,
                                 ConstView dy, GradView dweight, GradView dbias, View grad_means);

/// Turns dy, in place, into dx.
void instance_norm_backward(Stream& stream, const InstanceNormInputs& inputs, ConstView y,
                            ConstView grad_means, View dy, GradView dresidual);

}  // namespace unet::kernels
