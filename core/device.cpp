#include "core/device.h"

#include <algorithm>
#include <utility>

#include <limits>
#include "core/environment.h"
#include "core/thread_pool.h"

namespace unet {
namespace {

/// What lies outside an arena: an estimate, with a margin.
constexpr int64_t kHeadroom = int64_t{768} << 20;

int64_t with_headroom(int64_t bytes) { return bytes - std::min(kHeadroom, bytes / 8); }

DeviceOptions resolved(DeviceOptions options, const Driver& driver) {
  if (options.threads == 0) options.threads = available_cpus();
  if (options.memory_limit == 0) options.memory_limit = driver.free_bytes();
  return options;
}

}  // namespace

int64_t arena_budget(Backend backend, int64_t limit, int64_t free) {
  // On the CPU a limit is the arena's own, and may count on swap.
  if (backend == Backend::kCpu && limit > 0) return limit;
  const int64_t none = std::numeric_limits<int64_t>::max();
  return with_headroom(std::min(limit > 0 ? limit : none, free > 0 ? free : none));
}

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
