#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/device_list.h"

namespace unet::test {

/// A device and a precision to run a test on.
struct Target {
  DeviceId device;
  Precision precision = Precision::kFp32;

  /// Its memory is checked, and its workspace small enough to be filled quickly.
  std::unique_ptr<Context> open(const DeviceOptions& options = small_workspace()) const;
  static DeviceOptions small_workspace() { return {.workspace_bytes = int64_t{8} << 20}; }

  /// The relative error of storing one activation.
  double rounding() const;

  std::string name() const;
  friend std::ostream& operator<<(std::ostream& out, const Target& t) { return out << t.name(); }
};

/// The CPU and, in each of its precisions, GPU 0: a real one if there is any, or in the simulator's
/// build a simulated one. Their names start with "cpu" and "gpu".
std::vector<Target> all_targets();
std::vector<Target> fp32_targets();
std::vector<Target> fp16_targets();
std::vector<Target> half_targets();
/// One for each type that activations are stored in, so without TF32.
std::vector<Target> dtype_targets();

/// A test with a fresh context, whose guards are verified at the end.
class OnTarget : public testing::TestWithParam<Target> {
 protected:
  Context& context() const { return *context_; }
  Stream& stream() const { return context_->stream(); }
  void TearDown() override { context_->device().allocator().verify(); }

 private:
  std::unique_ptr<Context> context_ = GetParam().open();
};

#define UNET_TEST_ON(suite, targets) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(targets), testing::PrintToStringParamName())

}  // namespace unet::test
