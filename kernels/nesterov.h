#pragma once

#include "core/stream.h"
#include "kernels/optimizer.h"

namespace unet::kernels {

/// torch.optim.SGD with nesterov=True, over all parameters at once. The weight decay is added to
/// every gradient, after clipping. velocity: fp32, laid out as the weights are.
void nesterov(Stream& stream, const Update& update, float momentum, View velocity);

}  // namespace unet::kernels
