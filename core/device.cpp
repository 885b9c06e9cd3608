#include "core/device.h"

#include <algorithm>
#include <utility>

#include "core/environment.h"
#include "core/thread_pool.h"

namespace unet {
namespace {

/// cuDNN's handle and the kernels' code are loaded into device memory after the arena is taken.
constexpr int64_t kCudaHeadroom = int64_t{512} << 20;

DeviceOptions resolved(DeviceOptions options, const Driver& driver) {
  if (options.threads == 0) options.threads = available_cpus();
  if (options.memory_limit == 0) {
    const int64_t headroom = driver.info().backend == Backend::kCuda ? kCudaHeadroom : 0;
    options.memory_limit = std::max<int64_t>(driver.free_bytes() - headroom, 0);
  }
  return options;
}

}  // namespace

bool memory_check_requested() { return environment("UNET_CHECK_MEMORY") == "1"; }

std::unique_ptr<Device> Device::cpu(const DeviceOptions& options) {
  return std::make_unique<Device>(make_cpu_driver(), options);
}

std::unique_ptr<Device> Device::cuda(int index, const DeviceOptions& options) {
  return std::make_unique<Device>(make_cuda_driver(index), options);
}

std::unique_ptr<Device> Device::plan(Backend backend, DeviceOptions options) {
  options.memory_limit = 0;
  auto device = std::make_unique<Device>(make_plan_driver(backend), options);
  device->allocator().reserve(device->allocator().limit());
  return device;
}

Device::Device(std::unique_ptr<Driver> driver, const DeviceOptions& options)
    : driver_(std::move(driver)),
      info_(driver_->info()),
      options_(resolved(options, *driver_)),
      stream_(*this),
      allocator_(*driver_, stream_,
                 {.limit = options_.memory_limit, .check = options_.check_memory}),
      pool_(std::make_unique<ThreadPool>(
          info_.backend == Backend::kCpu && info_.runs_kernels ? options_.threads : 1)) {}

Device::~Device() {
  try {
    stream_.synchronize();  // Queued work may still use the attachments.
  } catch (const std::exception&) {
    // Reported by whoever met the device's failure first.
  }
}

}  // namespace unet
