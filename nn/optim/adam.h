#pragma once

#include "nn/optim/optimizer.h"

namespace unet {

/// fastai's Adam, with decoupled weight decay.
class Adam final : public Optimizer {
 public:
  explicit Adam(const ParameterStore& store);
  static std::unique_ptr<Optimizer> make(const ParameterStore& store) {
    return std::make_unique<Adam>(store);
  }

  void step(Stream& stream, const kernels::Update& update) const override;
  std::vector<NamedTensor> state() const override {
    return {{"mean", mean_}, {"square", square_}, {"steps", steps_}};
  }

 private:
  Tensor mean_, square_, steps_;
};

}  // namespace unet
