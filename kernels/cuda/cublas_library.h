#pragma once

#include <cublas_v2.h>

namespace unet::kernels::cuda {

/// The calls that are used.
struct CublasLibrary {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSetMathMode) set_math_mode;
  decltype(&cublasGemmStridedBatchedEx_64) gemm;
  decltype(&cublasGetStatusString) describe;
};

/// Loads it on the first call, since linking it would cost every program 0.2 s and 215 MB at its
/// start. Throws Error if it is not installed. The simulator has its own.
const CublasLibrary& cublas_library();

}  // namespace unet::kernels::cuda
