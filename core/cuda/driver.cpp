#include "core/driver.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <bit>

#include "core/cuda/check.h"
#include "core/error.h"
#include "core/nvidia_library.h"

namespace unet {
namespace {

cudaStream_t as_stream(void* handle) { return static_cast<cudaStream_t>(handle); }
cudaEvent_t as_event(void* handle) { return static_cast<cudaEvent_t>(handle); }

cudaMemcpyKind cuda_kind(CopyKind kind) {
  if (kind == CopyKind::kOnDevice) return cudaMemcpyDeviceToDevice;
  return kind == CopyKind::kToDevice ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
}

std::string hex_of(const cudaUUID_t& uuid) {
  std::string text;
  for (const char byte : uuid.bytes) text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return text;
}

/// Every call selects its GPU first, so nothing depends on what the thread did before.
class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int index) : index_(index) {}

  DeviceInfo info() const override {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, index_), "cudaGetDeviceProperties");
    return {.backend = Backend::kCuda,
            .has_bf16 = properties.major >= 8,
            .name = fmt::format("GPU {} ({})", index_, properties.name),
            .uuid = hex_of(properties.uuid),
            .has_graphs = true};
  }

  void activate() const override { check_cuda(cudaSetDevice(index_), "cudaSetDevice"); }

  int64_t free_bytes() const override {
    activate();
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<int64_t>(free);
  }

  std::byte* allocate(int64_t bytes) override {
    activate();
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();  // Or the next launch would be blamed.
      return nullptr;
    }
    check_cuda(status, "cudaMalloc");
    return static_cast<std::byte*>(memory);
  }

  void release(std::byte* memory, int64_t /*bytes*/) noexcept override {
    if (cudaSetDevice(index_) == cudaSuccess) cudaFree(memory);
  }

  std::byte* allocate_pinned(int64_t bytes) override {
    activate();
    void* memory = nullptr;
    check_cuda(cudaMallocHost(&memory, bytes), "cudaMallocHost");
    return static_cast<std::byte*>(memory);
  }

  void release_pinned(std::byte* memory) noexcept override {
    // An exception may unwind past a buffer that a queued copy still uses.
    if (cudaSetDevice(index_) == cudaSuccess) cudaDeviceSynchronize();
    cudaFreeHost(memory);
  }

  void copy(void* stream, void* to, const void* from, int64_t bytes, CopyKind kind) override {
    activate();
    check_cuda(cudaMemcpyAsync(to, from, bytes, cuda_kind(kind), as_stream(stream)),
               "cudaMemcpyAsync");
  }

  void fill(void* stream, void* to, uint8_t value, int64_t bytes) override {
    activate();
    check_cuda(cudaMemsetAsync(to, value, bytes, as_stream(stream)), "cudaMemsetAsync");
  }

  void* create_stream() override {
    activate();
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    return stream;
  }

  void destroy_stream(void* stream) noexcept override {
    if (cudaSetDevice(index_) != cudaSuccess) return;
    cudaStreamSynchronize(as_stream(stream));  // Its buffers may be handed out again next.
    cudaStreamDestroy(as_stream(stream));
  }

  void synchronize_stream(void* stream) override {
    activate();
    check_cuda(cudaStreamSynchronize(as_stream(stream)), "cudaStreamSynchronize");
  }

  void* create_event() override {
    activate();
    cudaEvent_t event = nullptr;
    // A blocking wait leaves the core to the image decoders.
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
               "cudaEventCreate");
    return event;
  }

  void destroy_event(void* event) noexcept override {
    if (cudaSetDevice(index_) == cudaSuccess) cudaEventDestroy(as_event(event));
  }

  void synchronize_event(void* event) override {
    activate();
    check_cuda(cudaEventSynchronize(as_event(event)), "cudaEventSynchronize");
  }

  void record(void* stream, void* event) override {
    activate();
    check_cuda(cudaEventRecord(as_event(event), as_stream(stream)), "cudaEventRecord");
  }

  void wait(void* stream, void* event) override {
    activate();
    check_cuda(cudaStreamWaitEvent(as_stream(stream), as_event(event), 0), "cudaStreamWaitEvent");
  }

  void* record_time(void* stream) override {
    activate();
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDefault), "cudaEventCreate");
    record(stream, event);
    return event;
  }

  double seconds_between(void* earlier, void* later) override {
    synchronize_event(later);
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, as_event(earlier), as_event(later)),
               "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  void begin_range(std::string_view name, std::string_view suffix) override {
    std::array<char, 64> text{};
    const size_t length = name.copy(text.data(), text.size() - 1);
    suffix.copy(&text[length], text.size() - 1 - length);
    nvtxRangePushA(text.data());
  }

  void end_range() noexcept override { nvtxRangePop(); }

  void begin_capture(void* stream) override {
    activate();
    // The global mode would also forbid calls to the process's other threads.
    check_cuda(cudaStreamBeginCapture(as_stream(stream), cudaStreamCaptureModeThreadLocal),
               "cudaStreamBeginCapture");
  }

  void* end_capture(void* stream) override {
    activate();
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamEndCapture(as_stream(stream), &graph), "cudaStreamEndCapture");
    cudaGraphExec_t executable = nullptr;
    const cudaError_t status = cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    check_cuda(status, "cudaGraphInstantiate");
    return executable;
  }

  void abandon_capture(void* stream) noexcept override {
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(as_stream(stream), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
  }

  void launch_graph(void* stream, void* graph) override {
    activate();
    check_cuda(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), as_stream(stream)),
               "cudaGraphLaunch");
  }

  void destroy_graph(void* graph) noexcept override {
    // CUDA keeps what a launch in flight still needs.
    if (cudaSetDevice(index_) == cudaSuccess)
      cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph));
  }

 private:
  int index_;
};

}  // namespace

void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  const char* cure = status == cudaErrorNoKernelImageForDevice
                         ? "; build for this GPU with `make CUDA_ARCHS=native`"
                         : "";
  throw Error("{} failed: {}{}", call, cudaGetErrorString(status), cure);
}

GpuList count_gpus() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return {.reason = "no NVIDIA driver is installed"};

  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) {
    const NvidiaLibrary& cudnn = NvidiaLibrary::cudnn();
    if (!cudnn.loaded()) return {.reason = cudnn.trouble(), .faulty = true};
    return {.count = count,
            .versions = fmt::format("CUDA {}.{}, a driver for CUDA {}.{}", CUDART_VERSION / 1000,
                                    CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10)};
  }
  cudaGetLastError();
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return {.reason = "the NVIDIA driver shows no GPU"};
  }
  if (status == cudaErrorInsufficientDriver) {
    return {
        .reason = fmt::format("the NVIDIA driver supports CUDA {}.{}, but this build needs {}.0",
                              driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000),
        .faulty = true};
  }
  return {.reason = fmt::format("CUDA does not start: {}", cudaGetErrorString(status)),
          .faulty = true};
}

std::unique_ptr<Driver> make_cuda_driver(int index) {
  const GpuList gpus = count_gpus();
  if (gpus.count == 0) throw InputError("there is no GPU {}: {}", index, gpus.reason);
  if (index < 0 || index >= gpus.count) {
    throw InputError("there is no GPU {}: this machine has {}, numbered from 0", index, gpus.count);
  }
  return std::make_unique<CudaDriver>(index);
}

}  // namespace unet
