#pragma once

#include <unet/nn.h>

namespace example {

/// x · sigmoid(x).
unet::Tensor swish(const unet::Tensor& x);

}  // namespace example
