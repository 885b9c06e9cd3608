#pragma once

#include <cuda_runtime_api.h>

namespace unet {

/// Throws Error unless `status` is success. `call` names what was tried.
void check_cuda(cudaError_t status, const char* call);

}  // namespace unet
