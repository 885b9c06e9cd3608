#pragma once

#include "core/device.h"
#include "kernels/matmul.h"

namespace unet::kernels::cpu {

void matmul(Device& device, const MatrixProduct& product, int64_t columns, GradView c);

}  // namespace unet::kernels::cpu
