#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <new>
#include <string>

#include "core/cgroup.h"
#include "core/driver.h"

namespace unet {
namespace {

/// What the kernel could give without swapping, capped by the limits of the job or the container.
int64_t available_host_bytes() {
  int64_t bytes = std::numeric_limits<int64_t>::max();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (int64_t kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * 1024;
  }
  return std::min(bytes, cgroup_free_bytes().value_or(bytes));
}

class CpuDriver final : public Driver {
 public:
  DeviceInfo info() const override { return {.backend = Backend::kCpu, .name = "the CPU"}; }
  int64_t free_bytes() const override { return available_host_bytes(); }

  std::byte* allocate(int64_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    madvise(memory, bytes, MADV_HUGEPAGE);  // A Winograd tile touches 36 planes at once.
    return static_cast<std::byte*>(memory);
  }

  void release(std::byte* memory, int64_t bytes) noexcept override { munmap(memory, bytes); }

  std::byte* allocate_pinned(int64_t bytes) override {
    // A snapshot's first copy would spend most of its time on small pages' faults.
    constexpr int64_t kHugePage = 2 << 20;
    void* memory = nullptr;
    if (posix_memalign(&memory, bytes < kHugePage ? 64 : kHugePage, bytes) != 0)
      throw std::bad_alloc();
    if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(memory);
  }

  void release_pinned(std::byte* memory) noexcept override { std::free(memory); }

  void copy(void* /*stream*/, void* to, const void* from, int64_t bytes,
            CopyKind /*kind*/) override {
    std::memcpy(to, from, bytes);
  }

  void fill(void* /*stream*/, void* to, uint8_t value, int64_t bytes) override {
    std::memset(to, value, bytes);
  }
};

}  // namespace

std::unique_ptr<Driver> make_cpu_driver() { return std::make_unique<CpuDriver>(); }

}  // namespace unet
