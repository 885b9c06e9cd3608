#include "kernels/cuda/cublas_library.h"

#include "core/nvidia_library.h"

namespace unet::kernels::cuda {

const CublasLibrary& cublas_library() {
  static const CublasLibrary calls = [] {
    const auto find = []<class Function>(Function*& function, const char* name) {
      function = NvidiaLibrary::cublas().find<Function>(name);
    };
    CublasLibrary found{};
    find(found.create, "cublasCreate_v2");
    find(found.destroy, "cublasDestroy_v2");
    find(found.set_stream, "cublasSetStream_v2");
    find(found.set_workspace, "cublasSetWorkspace_v2");
    find(found.set_math_mode, "cublasSetMathMode");
    find(found.gemm, "cublasGemmStridedBatchedEx_64");
    find(found.describe, "cublasGetStatusString");
    return found;
  }();
  return calls;
}

}  // namespace unet::kernels::cuda
