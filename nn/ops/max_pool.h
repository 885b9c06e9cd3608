#pragma once

#include "core/tensor.h"
#include "kernels/window.h"

namespace unet {

Tensor max_pool(const Tensor& x, const kernels::Window& window);

}  // namespace unet
