#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/immovable.h"

namespace unet {

enum class Backend : uint8_t { kCpu, kCuda };
enum class CopyKind : uint8_t { kToDevice, kToHost, kOnDevice };

/// What a device is, as far as ops and messages need to know.
struct DeviceInfo {
  Backend backend = Backend::kCpu;
  bool runs_kernels = true;  ///< False on a plan device, which only counts.
  bool has_bf16 = false;
  std::string name;
  std::string uuid;  ///< Of a GPU.
  bool has_graphs = false;
};

/// The raw memory and queues of one device. Only Device and its parts call it. Stream and event
/// handles are opaque; their defaults suit a device that finishes each call before returning.
class Driver : Immovable {
 public:
  virtual ~Driver() = default;

  virtual DeviceInfo info() const = 0;
  virtual int64_t free_bytes() const = 0;

  /// Memory aligned to 256 bytes, or null if the device has too little.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void release(std::byte* memory, int64_t bytes) noexcept = 0;

  /// Host memory that copies can use while the host goes on.
  virtual std::byte* allocate_pinned(int64_t bytes) { return new std::byte[bytes]; }
  virtual void release_pinned(std::byte* memory) noexcept { delete[] memory; }

  virtual void copy(void* stream, void* to, const void* from, int64_t bytes, CopyKind kind) = 0;
  virtual void fill(void* stream, void* to, uint8_t value, int64_t bytes) = 0;

  /// Directs the calling thread's library calls to this device.
  virtual void activate() const {}

  virtual void* create_stream() { return nullptr; }
  virtual void destroy_stream(void* /*stream*/) noexcept {}
  virtual void synchronize_stream(void* /*stream*/) {}
  virtual void* create_event() { return nullptr; }
  virtual void destroy_event(void* /*event*/) noexcept {}
  virtual void synchronize_event(void* /*event*/) {}
  virtual void record(void* /*stream*/, void* /*event*/) {}
  virtual void wait(void* /*stream*/, void* /*event*/) {}

  /// A new event, recorded now, that knows its time. Null if the host's clock will do.
  virtual void* record_time(void* /*stream*/) { return nullptr; }
  /// Waits for the later one.
  virtual double seconds_between(void* /*earlier*/, void* /*later*/) { return 0; }
  /// Names the calls in between, for the vendor's profiler. They nest.
  virtual void begin_range(std::string_view /*name*/, std::string_view /*suffix*/) {}
  virtual void end_range() noexcept {}

  /// Only where DeviceInfo::has_graphs. Between the first two, work is noted and not done.
  virtual void begin_capture(void* /*stream*/) {}
  virtual void* end_capture(void* /*stream*/) { return nullptr; }
  virtual void abandon_capture(void* /*stream*/) noexcept {}
  virtual void launch_graph(void* /*stream*/, void* /*graph*/) {}
  virtual void destroy_graph(void* /*graph*/) noexcept {}
};

std::unique_ptr<Driver> make_cpu_driver();

/// A driver with no memory behind its addresses, on which ops allocate as they would on `backend`.
std::unique_ptr<Driver> make_plan_driver(Backend backend);

/// Throws InputError if there is no such GPU.
std::unique_ptr<Driver> make_cuda_driver(int index);

/// The GPUs that this process can use.
struct GpuList {
  int count = 0;
  std::string reason;    ///< Why there are none.
  std::string versions;  ///< Of CUDA and the driver.
  bool faulty = false;   ///< The machine seems to have a GPU that cannot be used.
};

GpuList count_gpus();

}  // namespace unet
