#pragma once

#include "core/stream.h"
#include "kernels/optimizer.h"

namespace unet::kernels {

struct AdamState {
  View mean;    ///< fp32, laid out as the weights are.
  View square;  ///< The same.
  View steps;   ///< I64 [1]: the updates so far.
};

/// fastai's Adam with decoupled weight decay, over all parameters at once.
void adam(Stream& stream, const Update& update, const AdamState& state);

}  // namespace unet::kernels
