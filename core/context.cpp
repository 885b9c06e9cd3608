#include "core/context.h"

#include <array>

#include "core/error.h"

namespace unet {
namespace {

constexpr std::array<std::string_view, 4> kPrecisionNames{"fp32", "tf32", "fp16", "bf16"};

}  // namespace

std::string_view name_of(Precision precision) {
  return kPrecisionNames[static_cast<size_t>(precision)];
}

std::optional<Precision> precision_named(std::string_view name) {
  for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
    if (kPrecisionNames[i] == name) return static_cast<Precision>(i);
  }
  return std::nullopt;
}

bool supports(const DeviceInfo& device, Precision precision) {
  if (precision == Precision::kFp32) return true;
  // tf32 and bf16 came with the same generation of tensor cores.
  return device.backend == Backend::kCuda && (precision == Precision::kFp16 || device.has_bf16);
}

Context::Context(std::unique_ptr<Device> device, const Options& options,
                 std::unique_ptr<Communicator> communicator)
    : device_(std::move(device)), communicator_(std::move(communicator)), options_(options) {
  if (!supports(device_->info(), options.precision)) {
    throw InputError("{} cannot compute in {}", device_->info().name, name_of(options.precision));
  }
}

DType Context::activation_dtype() const {
  if (options_.precision == Precision::kFp16) return DType::kF16;
  return options_.precision == Precision::kBf16 ? DType::kBF16 : DType::kF32;
}

}  // namespace unet
