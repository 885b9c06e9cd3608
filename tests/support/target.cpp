#include "tests/support/target.h"

namespace unet::test {

std::unique_ptr<Context> Target::open(const DeviceOptions& options) const {
  return std::make_unique<Context>(device.open(options), Context::Options{precision});
}

double Target::rounding() const {
  if (precision == Precision::kFp32) return 0x1p-24;
  if (precision == Precision::kTf32) return 0x1p-10;  // It may truncate.
  return precision == Precision::kFp16 ? 0x1p-11 : 0x1p-8;
}

std::string Target::name() const {
  return device.gpu ? "gpu_" + std::string(name_of(precision)) : "cpu";
}

std::vector<Target> all_targets() {
  std::vector<Target> targets{{}};
  if (count_gpus().count == 0) return targets;
  const DeviceInfo gpu = make_cuda_driver(0)->info();
  for (const Precision p :
       {Precision::kFp32, Precision::kTf32, Precision::kFp16, Precision::kBf16}) {
    if (supports(gpu, p)) targets.push_back({{0}, p});
  }
  return targets;
}

std::vector<Target> fp16_targets() {
  if (count_gpus().count == 0) return {};
  return {{{0}, Precision::kFp16}};
}

std::vector<Target> dtype_targets() {
  std::vector<Target> targets = all_targets();
  std::erase_if(targets, [](const Target& t) { return t.precision == Precision::kTf32; });
  return targets;
}

std::vector<Target> half_targets() {
  std::vector<Target> targets = dtype_targets();
  std::erase_if(targets, [](const Target& t) { return t.precision == Precision::kFp32; });
  return targets;
}

std::vector<Target> fp32_targets() {
  std::vector<Target> targets = all_targets();
  std::erase_if(targets, [](const Target& t) { return t.precision != Precision::kFp32; });
  return targets;
}

}  // namespace unet::test
