#pragma once

#include "core/environment.h"
#include "tests/support/target.h"

namespace unet::test {

/// Tests of what only a real card can show. They take small sizes, so that the simulator keeps them
/// in order, unless UNET_FULL_SIZE is 1, as in the GPU kit.
class Card : public testing::TestWithParam<Target> {
 protected:
  static bool full_size() { return environment("UNET_FULL_SIZE") == "1"; }
  /// As a run opens it.
  static std::unique_ptr<Context> open(Precision precision = GetParam().precision) {
    DeviceOptions options = full_size() ? DeviceOptions{} : Target::small_workspace();
    options.check_memory = false;
    return Target{{0}, precision}.open(options);
  }
};

}  // namespace unet::test
