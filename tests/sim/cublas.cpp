// Stands in for cuBLAS, from its arguments alone and by its own column-major rules.

#include <cblas.h>

#include "core/shape.h"
#include "kernels/cuda/cublas_library.h"
#include "tests/sim/convolution.h"
#include "tests/sim/machine.h"
#include "tests/sim/refusal.h"

namespace unet::sim {
namespace {

struct Handle {
  int device;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  int64_t workspace_bytes = 0;
};

Handle& handle_of(cublasHandle_t handle) { return *reinterpret_cast<Handle*>(handle); }

cublasStatus_t guarded_cublas(const std::function<void(Machine&)>& call) {
  if (guarded(call) == cudaSuccess) return CUBLAS_STATUS_SUCCESS;
  take_last_error();
  return CUBLAS_STATUS_INVALID_VALUE;
}

void require(bool condition, const char* reason) {
  if (!condition) throw Refusal(cudaErrorInvalidValue, reason);
}

/// A batch of matrices as they are stored.
struct Operand {
  ConvTensor memory;
  int64_t leading;
  int64_t stride;

  static Operand bind(const Machine& m, int device, const void* pointer, cudaDataType type,
                      Extent size, int64_t leading, int64_t stride, int64_t count) {
    require(leading >= size.h, "a leading dimension is too small");
    require(std::bit_cast<uintptr_t>(pointer) % 16 == 0, "a matrix is misaligned");
    const DType half = type == CUDA_R_16F ? DType::kF16 : DType::kBF16;
    ConvTensor memory{type == CUDA_R_32F ? DType::kF32 : half, 1, 1, 1,
                      (count - 1) * stride + (size.w - 1) * leading + size.h};
    memory.data = m.memory.translate(device, pointer, memory.bytes());
    return {memory, leading, stride};
  }
  Access access(bool writes) const { return {memory.data, memory.bytes(), writes}; }
};

cublasStatus_t gemm(cublasHandle_t opaque, cublasOperation_t turn_a, cublasOperation_t turn_b,
                    int64_t rows, int64_t columns, int64_t depth, const void* alpha,
                    const void* a_data, cudaDataType a_type, int64_t lda, long long a_stride,
                    const void* b_data, cudaDataType b_type, int64_t ldb, long long b_stride,
                    const void* beta, void* c_data, cudaDataType c_type, int64_t ldc,
                    long long c_stride, int64_t count, cublasComputeType_t compute,
                    cublasGemmAlgo_t /*algorithm*/) {
  return guarded_cublas([&](Machine& m) {
    const Handle& handle = handle_of(opaque);
    SimStream& stream = m.current_stream(handle.stream);
    const int device = stream.device;
    const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    require(device == handle.device, "the handle belongs to another GPU");
    require(handle.workspace != nullptr, "cuBLAS would allocate a workspace");
    require(a_type == b_type && (c_type == a_type || c_type == CUDA_R_32F) &&
                (compute == CUBLAS_COMPUTE_32F || (tf32 && a_type == CUDA_R_32F)),
            "cuBLAS has no such mix of types");
    const auto stored = [](cublasOperation_t turn, int64_t h, int64_t w) {
      return turn == CUBLAS_OP_N ? Extent{h, w} : Extent{w, h};
    };
    const Operand a =
        Operand::bind(m, device, a_data, a_type, stored(turn_a, rows, depth), lda, a_stride, count);
    const Operand b = Operand::bind(m, device, b_data, b_type, stored(turn_b, depth, columns), ldb,
                                    b_stride, count);
    const Operand c =
        Operand::bind(m, device, c_data, c_type, {rows, columns}, ldc, c_stride, count);
    require(!c.access(true).conflicts_with(a.access(false)) &&
                !c.access(true).conflicts_with(b.access(false)),
            "the result overlaps an operand");
    const Access workspace{m.memory.translate(device, handle.workspace, handle.workspace_bytes),
                           handle.workspace_bytes, true};

    const auto run = [=, factor = *static_cast<const float*>(alpha),
                      keep = *static_cast<const float*>(beta)] {
      openblas_set_num_threads(1);
      const std::vector<float> left = widen(a.memory, tf32);
      const std::vector<float> right = widen(b.memory, tf32);
      std::vector<float> result = widen(c.memory, false);
      const auto turn = [](cublasOperation_t op) {
        return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
      };
      const auto narrow = [](int64_t size) { return static_cast<int>(size); };
      for (int64_t i = 0; i < count; ++i) {
        cblas_sgemm(CblasColMajor, turn(turn_a), turn(turn_b), narrow(rows), narrow(columns),
                    narrow(depth), factor, &left[i * a.stride], narrow(a.leading),
                    &right[i * b.stride], narrow(b.leading), keep, &result[i * c.stride],
                    narrow(c.leading));
      }
      store(result, c.memory);
    };
    m.scheduler.enqueue(
        stream,
        {"a matrix product", {a.access(false), b.access(false), c.access(true), workspace}, run});
    ++m.counters.launches;
  });
}

}  // namespace
}  // namespace unet::sim

const unet::kernels::cuda::CublasLibrary& unet::kernels::cuda::cublas_library() {
  using namespace unet::sim;
  static const CublasLibrary calls{
      .create =
          [](cublasHandle_t* handle) {
            return guarded_cublas([&](Machine& m) {
              m.scheduler.forbid_in_capture("cublasCreate");
              const int device = Machine::current_device();
              *handle = reinterpret_cast<cublasHandle_t>(new Handle{device});
            });
          },
      .destroy =
          [](cublasHandle_t handle) {
            delete &handle_of(handle);
            return CUBLAS_STATUS_SUCCESS;
          },
      .set_stream =
          [](cublasHandle_t handle, cudaStream_t stream) {
            handle_of(handle) = {handle_of(handle).device, stream};
            return CUBLAS_STATUS_SUCCESS;
          },
      .set_workspace =
          [](cublasHandle_t handle, void* workspace, size_t bytes) {
            handle_of(handle).workspace = workspace;
            handle_of(handle).workspace_bytes = static_cast<int64_t>(bytes);
            return CUBLAS_STATUS_SUCCESS;
          },
      .set_math_mode = [](cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; },
      .gemm = gemm,
      .describe = [](cublasStatus_t) { return last_reason(); }};
  return calls;
}
