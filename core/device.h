#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <typeindex>

#include "core/allocator.h"
#include "core/driver.h"
#include "core/immovable.h"
#include "core/stream.h"

namespace unet {

class Profiler;
class ThreadPool;

/// Whether this build can run on GPUs. Planning for one works in every build.
inline constexpr bool kHasCuda = UNET_HAS_CUDA;

/// Work issued to a device, counted alike on real and plan devices.
struct Work {
  int64_t flops = 0;         ///< Of the products, by the direct formula on unpadded channels.
  int64_t kernel_bytes = 0;  ///< Read and written by everything else.
  int64_t launches = 0;

  Work& operator+=(const Work& other) {
    flops += other.flops;
    kernel_bytes += other.kernel_bytes;
    launches += other.launches;
    return *this;
  }
  Work operator-(const Work& other) const {
    return {flops - other.flops, kernel_bytes - other.kernel_bytes, launches - other.launches};
  }
  bool operator==(const Work&) const = default;
};

/// True if the environment variable UNET_CHECK_MEMORY is 1.
bool memory_check_requested();

/// The most that an arena should take, given the user's limit and what is free; 0 stands for
/// neither. It leaves room for what lives outside the arena: on a GPU, the CUDA context, the
/// libraries' code and NCCL's buffers; of the host's free memory, the rest of the process.
int64_t arena_budget(Backend backend, int64_t limit, int64_t free);

struct DeviceOptions {
  int64_t memory_limit = 0;  ///< 0: what the device has free.
  int threads = 0;           ///< For CPU kernels. 0: the CPUs available.
  /// What cuDNN's engines must make do with. Its first choices for padded 16-bit shapes nearly all
  /// need under 70 MiB; fp32 convolutions are cut into pieces to fit.
  int64_t workspace_bytes = int64_t{256} << 20;
  bool check_memory = memory_check_requested();
  union {
    bool autotune = false;  ///< Times cuDNN's engines, in place of trusting its order.
    bool tunes;             ///< Its name in release 0.1.
  };
  std::string tuning_folder;  ///< Where the results of that are kept, if anywhere.
};

/// A place where ops run: a driver, its compute stream, and the arena ordered on that stream.
class Device : Immovable {
 public:
  static std::unique_ptr<Device> cpu(const DeviceOptions& options = {});
  static std::unique_ptr<Device> cuda(int index, const DeviceOptions& options = {});
  /// Runs no kernel, but allocates and counts as a real device of `backend` would. It has no limit.
  static std::unique_ptr<Device> plan(Backend backend, DeviceOptions options = {});

  Device(std::unique_ptr<Driver> driver, const DeviceOptions& options);
  ~Device();

  const DeviceInfo& info() const { return info_; }
  Backend backend() const { return info_.backend; }
  bool runs_kernels() const { return info_.runs_kernels; }
  const DeviceOptions& options() const { return options_; }  ///< With the zeros resolved.

  Driver& driver() { return *driver_; }
  Stream& stream() { return stream_; }
  Allocator& allocator() { return allocator_; }
  ThreadPool& pool() { return *pool_; }
  Work& work() { return work_; }
  /// Null, unless one is recording.
  Profiler* profiler() const { return profiler_; }

  /// The device's one T, made from the device on first use. Libraries keep their handles here.
  template <class T>
  T& attachment() {
    std::shared_ptr<void>& slot = attachments_[typeid(T)];
    if (!slot) slot = std::make_shared<T>(*this);
    return *static_cast<T*>(slot.get());
  }

 private:
  friend class Profiler;

  std::unique_ptr<Driver> driver_;
  DeviceInfo info_;
  DeviceOptions options_;
  Work work_;
  Profiler* profiler_ = nullptr;
  Stream stream_;
  Allocator allocator_;
  std::unique_ptr<ThreadPool> pool_;
  std::map<std::type_index, std::shared_ptr<void>> attachments_;
};

}  // namespace unet
