// Values between the host and tensors. On the host they lie in the order [N, H, W, C], without
// padding. Floats become activations, and integers I64.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "core/pinned_buffer.h"
#include "core/tensor.h"

namespace unet {

// These three wait for the device.
Tensor to_tensor(Context& context, Shape shape, const std::vector<float>& values,
                 std::optional<DType> dtype = {});
Tensor to_tensor(Context& context, Shape shape, const std::vector<int64_t>& values);
/// Of a floating-point tensor.
std::vector<float> to_vector(const Tensor& tensor);

/// Overwrites `to` with `from`, which has its shape and type. No gradient passes.
void assign(const Tensor& to, const Tensor& from);

/// Brings each step's input to the device, without waiting for the step before.
class InputBuffer : Immovable {
 public:
  explicit InputBuffer(Context& context) : context_(context) {}

  /// Each call overwrites the tensor of the last, as Stepper::replay() needs, unless it is larger
  /// than any before.
  Tensor upload(Shape shape, const std::vector<float>& values);
  Tensor upload(Shape shape, const std::vector<int64_t>& values);

 private:
  struct Staging {
    Staging(Device& device, int64_t bytes) : memory(device.driver(), bytes), copied(device) {}
    PinnedBuffer memory;
    Event copied;
  };

  Tensor send(Shape shape, DType dtype, std::span<const std::byte> bytes);

  Context& context_;
  Tensor storage_;
  std::deque<Staging> ring_;
  size_t uploads_ = 0;
};

}  // namespace unet
