#pragma once

#include <memory>

#include "nn/models/network.h"
#include "nn/optim/stepper.h"

namespace unet {

/// A network with its weights and its optimiser on one rank: all that a checkpoint holds of it.
class TrainState : Immovable {
 public:
  TrainState(Context& context, std::unique_ptr<Network> model, const Optimizer::Factory& optimizer,
             const StepOptions& step, const MemoryStrategy& strategy);
  virtual ~TrainState() = default;

  Context& context() const { return store_.context(); }
  const Network& model() const { return *model_; }
  const ParameterStore& store() const { return store_; }
  Stepper& stepper() { return stepper_; }
  /// The network that its loss has, to be loaded; null if that has none.
  virtual const ParameterStore* feature_store() const { return nullptr; }

  /// Gives every rank rank 0's running statistics, or all its state.
  void broadcast_statistics() const;
  void broadcast_state() const;

 private:
  std::unique_ptr<Network> model_;
  ParameterStore store_;
  std::unique_ptr<Optimizer> optimizer_;
  Stepper stepper_;
};

}  // namespace unet
