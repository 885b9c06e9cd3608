#pragma once

#include "nn/optim/optimizer.h"

namespace unet {

/// fastai's SGD, with decoupled weight decay. The settings' beta1 is its momentum.
class Sgd final : public Optimizer {
 public:
  explicit Sgd(const ParameterStore& store);

  void step(Stream& stream, const kernels::Update& update) const override;
  std::vector<NamedTensor> state() const override { return {{"velocity", velocity_}}; }

 private:
  Tensor velocity_;
};

}  // namespace unet
