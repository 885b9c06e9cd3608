#pragma once

#include "core/device.h"
#include "kernels/matmul.h"

namespace unet::kernels::cpu {

void matmul(Device& device, const MatrixProduct& product, int64_t columns, GradView c);

// Its two halves, for image `n`: b in the order in which the micro-kernel reads it, and the product
// with that.
Buffer pack(Device& device, const Matrices& b, int64_t n, int64_t columns);
void matmul_packed(Device& device, const MatrixProduct& product, int64_t n, const Buffer& packed,
                   int64_t columns, GradView c);

}  // namespace unet::kernels::cpu
