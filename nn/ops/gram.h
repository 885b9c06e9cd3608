#pragma once

#include "core/tensor.h"

namespace unet {

/// For each image, the products of every two channels, summed over the pixels and divided by C · H
/// · W: [N, 1, C, C]. It is summed and kept in fp32, so fp16 activations cannot overflow it.
/// Of a shard, every rank gets that of the whole images, and their gradients of it are added up.
Tensor gram(const Tensor& x);

}  // namespace unet
