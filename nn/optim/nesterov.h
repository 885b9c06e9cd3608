#pragma once

#include "nn/optim/optimizer.h"

namespace unet {

/// nnU-Net's optimiser: PyTorch's SGD with Nesterov momentum, which no schedule changes. The weight
/// decay is added to the gradient of every parameter, norms and biases too.
class Nesterov final : public Optimizer {
 public:
  static constexpr float kMomentum = 0.99F;

  explicit Nesterov(const ParameterStore& store);
  static std::unique_ptr<Optimizer> make(const ParameterStore& store) {
    return std::make_unique<Nesterov>(store);
  }

  void step(Stream& stream, const kernels::Update& update) const override;
  std::vector<NamedTensor> state() const override { return {{"velocity", velocity_}}; }

 private:
  Tensor velocity_;
};

}  // namespace unet
