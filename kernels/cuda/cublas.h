#pragma once

#include "core/allocator.h"
#include "kernels/matmul.h"

namespace unet::kernels::cuda {

void matmul(Stream& stream, const MatrixProduct& product, int64_t columns, GradView c,
            const Buffer& workspace);

}  // namespace unet::kernels::cuda
