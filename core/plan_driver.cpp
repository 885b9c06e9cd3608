#include <bit>

#include "core/driver.h"

namespace unet {
namespace {

class PlanDriver final : public Driver {
 public:
  explicit PlanDriver(Backend backend) : backend_(backend) {}

  DeviceInfo info() const override {
    return {.backend = backend_,
            .runs_kernels = false,
            .has_bf16 = backend_ == Backend::kCuda,
            .name = "the plan device"};
  }

  int64_t free_bytes() const override { return int64_t{1} << 56; }

  std::byte* allocate(int64_t bytes) override {
    const uintptr_t address = next_address_;
    next_address_ += bytes;
    return std::bit_cast<std::byte*>(address);
  }

  void release(std::byte* /*memory*/, int64_t /*bytes*/) noexcept override {}
  void copy(void* /*stream*/, void* /*to*/, const void* /*from*/, int64_t /*bytes*/,
            CopyKind /*kind*/) override {}
  void fill(void* /*stream*/, void* /*to*/, uint8_t /*value*/, int64_t /*bytes*/) override {}

 private:
  Backend backend_;
  uintptr_t next_address_ = uintptr_t{1} << 60;  // Never mapped, so a stray access faults.
};

}  // namespace

std::unique_ptr<Driver> make_plan_driver(Backend backend) {
  return std::make_unique<PlanDriver>(backend);
}

}  // namespace unet
