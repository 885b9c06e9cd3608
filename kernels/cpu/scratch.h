#pragma once

#include <cstdint>

#include "core/device.h"

namespace unet::kernels::cpu {

/// Floats from the device's arena, so that the plan counts them.
class Scratch {
 public:
  static Scratch shared(Device& device, int64_t floats) { return {device, floats, 1}; }
  static Scratch per_thread(Device& device, int64_t floats) {
    return {device, floats, device.options().threads};
  }

  float* data(int thread = 0) const { return buffer_.as<float>() + thread * floats_; }

 private:
  Scratch(Device& device, int64_t floats, int copies)
      : floats_(round_up(floats, 32)),
        buffer_(device.allocator().allocate(copies * floats_ * size_of(DType::kF32))) {}

  int64_t floats_;
  Buffer buffer_;
};

}  // namespace unet::kernels::cpu
