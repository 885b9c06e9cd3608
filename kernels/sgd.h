#pragma once

#include "core/stream.h"
#include "kernels/optimizer.h"

namespace unet::kernels {

/// fastai's SGD with momentum and decoupled weight decay, over all parameters at once.
/// velocity: fp32, laid out as the weights are.
void sgd(Stream& stream, const Update& update, View velocity);

}  // namespace unet::kernels
