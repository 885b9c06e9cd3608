#include "kernels/cuda/cublas_library.h"

#include <dlfcn.h>
#include "core/error.h"

namespace unet::kernels::cuda {

const CublasLibrary& cublas_library() {
  static const CublasLibrary calls = [] {
    const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW);
    if (library == nullptr) library = dlopen((UNET_CUDA_LIBRARIES "/" + name).c_str(), RTLD_NOW);
    if (library == nullptr)
      throw Error("attention and the feature loss need cuBLAS: {}", dlerror());
    const auto find = [&]<class Function>(Function& function, const char* symbol) {
      function = reinterpret_cast<Function>(dlsym(library, symbol));
      if (function == nullptr) throw Error("{} has no {}", name, symbol);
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
