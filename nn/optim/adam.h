#pragma once

#include "core/tensor.h"
#include "nn/layers/parameter_store.h"

namespace unet {

/// fastai's Adam, and the loss scale that goes with fp16. All its state lies on the device, which
/// decides by itself whether to take a step.
class Adam {
 public:
  struct State {
    Tensor mean;  ///< Laid out as the store's weights are.
    Tensor square;
    Tensor steps;        ///< I64 [1].
    Tensor loss_scale;   ///< fp32 [1]; always 1 unless the precision is fp16.
    Tensor clean_steps;  ///< I64 [1].
  };

  /// A gradient whose norm is over `max_grad_norm`, unless that is 0, is scaled down to it.
  explicit Adam(const ParameterStore& store, double max_grad_norm = 0);

  /// Forgets all earlier steps, and takes note of what the store has frozen. Waits for the device.
  void restart();

  /// settings: kernels::AdamSettings; status: the kernels::StepStatus that the ranks agreed on.
  void step(const Tensor& settings, const Tensor& status) const;

  const State& state() const { return state_; }

 private:
  bool scales_loss() const { return store_.context().precision() == Precision::kFp16; }

  const ParameterStore& store_;
  double max_grad_norm_;
  State state_;
  Tensor tags_;
};

}  // namespace unet
