#include "nn/train/train_state.h"

namespace unet {

TrainState::TrainState(Context& context, std::unique_ptr<Network> model,
                       const Optimizer::Factory& optimizer, const StepOptions& step,
                       const MemoryStrategy& strategy)
    : model_(std::move(model)),
      store_(context, *model_, ParameterStore::Use::kTraining),
      optimizer_(optimizer(store_)),
      stepper_(store_, *optimizer_, step) {
  model_->set_memory_strategy(strategy);
  if (strategy == MemoryStrategy{}) store_.batch_widening();
}

void TrainState::broadcast_statistics() const {
  context().communicator().broadcast(context().stream(), store_.statistics().mutable_view(), 0);
}

void TrainState::broadcast_state() const {
  stepper_.broadcast_state();
  if (const ParameterStore* features = feature_store()) {
    context().communicator().broadcast(context().stream(), features->weights().mutable_view(), 0);
    features->refresh_half_weights();
  }
}

}  // namespace unet
