#pragma once

#include <string>

#include "core/allocator.h"
#include "kernels/matmul.h"

namespace unet::kernels::cuda {

void matmul(Stream& stream, const MatrixProduct& product, int64_t columns, GradView c,
            const Buffer& workspace);

/// Such as "cuBLAS 13.1.0".
std::string cublas_version();

}  // namespace unet::kernels::cuda
