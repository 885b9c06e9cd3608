#include "kernels/cuda/cublas.h"

#include "core/device.h"
#include "core/error.h"
#include "core/nvidia_library.h"
#include "kernels/cuda/cublas_library.h"

namespace unet::kernels::cuda {
namespace {

void check_cublas(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error("{}: {}", call, cublas_library().describe(status));
}

class Cublas : Immovable {
 public:
  explicit Cublas(Device& device) : calls_(cublas_library()) {
    device.driver().activate();
    check_cublas(calls_.create(&handle_), "cublasCreate");
    // Otherwise it may join partial sums in the result's 16 bits.
    check_cublas(calls_.set_math_mode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 "cublasSetMathMode");
  }
  ~Cublas() { calls_.destroy(handle_); }

  cublasHandle_t handle_on(Stream& stream, const Buffer& workspace) {
    auto* const queue = static_cast<cudaStream_t>(stream.native());
    if (queue == queue_) return handle_;
    // In this order, since a new stream resets the workspace.
    check_cublas(calls_.set_stream(handle_, queue), "cublasSetStream");
    check_cublas(calls_.set_workspace(handle_, workspace.data(), workspace.bytes()),
                 "cublasSetWorkspace");
    queue_ = queue;
    return handle_;
  }

 private:
  const CublasLibrary& calls_;
  cublasHandle_t handle_ = nullptr;
  cudaStream_t queue_ = nullptr;
};

cudaDataType type_of(const ConstView& view) {
  if (view.dtype == DType::kF16) return CUDA_R_16F;
  return view.dtype == DType::kBF16 ? CUDA_R_16BF : CUDA_R_32F;
}

int64_t image_stride(const ConstView& view) { return view.shape.extent().pixels() * view.pitch; }
cublasOperation_t turn_of(const Matrices& m) { return m.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

// cuBLAS is column-major, so it sees every matrix transposed, and is asked for cᵀ = bᵀ · aᵀ.
void matmul(Stream& stream, const MatrixProduct& product, int64_t columns, GradView c,
            const Buffer& workspace) {
  const auto& [a, b, factor, tf32] = product;
  const float keep = c.adds() ? 1 : 0;
  const bool fast = tf32 && a.view.dtype == DType::kF32;
  check_cublas(
      cublas_library().gemm(
          stream.device().attachment<Cublas>().handle_on(stream, workspace), turn_of(b), turn_of(a),
          columns, a.rows(), a.columns(), &factor, b.view.data, type_of(b.view), b.view.pitch,
          image_stride(b.view), a.view.data, type_of(a.view), a.view.pitch, image_stride(a.view),
          &keep, c.data, type_of(c), c.pitch, image_stride(c), c.shape.n,
          fast ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "cublasGemmStridedBatchedEx");
}

std::string cublas_version() {
  const auto get = NvidiaLibrary::cublas().find<decltype(cublasGetProperty)>("cublasGetProperty");
  const auto part = [&](libraryPropertyType property) {
    int value = 0;
    get(property, &value);
    return value;
  };
  return fmt::format("cuBLAS {}.{}.{}", part(MAJOR_VERSION), part(MINOR_VERSION),
                     part(PATCH_LEVEL));
}

}  // namespace unet::kernels::cuda
