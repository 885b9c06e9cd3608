#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "kernels/optimizer.h"
#include "nn/layers/parameter_store.h"

namespace unet {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// A rule that updates the weights. All its state lies on the device, which decides by itself
/// whether to take a step. A Stepper drives it.
class Optimizer : Immovable {
 public:
  using Factory = std::function<std::unique_ptr<Optimizer>(const ParameterStore&)>;

  virtual ~Optimizer() = default;

  virtual void step(Stream& stream, const kernels::Update& update) const = 0;

  /// Each is fp32 and laid out as the store's weights, or else one fp32 or I64 number. The Stepper
  /// zeroes them when a phase begins, and checkpoints hold them under these names.
  virtual std::vector<NamedTensor> state() const = 0;
};

}  // namespace unet
