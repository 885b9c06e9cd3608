#include "nn/train/learner.h"

#include "nn/models/streamed_tail.h"

namespace unet {

Learner::Learner(Context& context, const Options& options, const MemoryStrategy& strategy)
    : context_(context),
      model_(Network::make(options.network)),
      store_(context, *model_, ParameterStore::Use::kTraining),
      optimizer_(options.optimizer(store_)),
      stepper_(store_, *optimizer_, options.step),
      loss_(context, options.loss, strategy.recomputed.has(Recomputed::kFeatures)) {
  model_->set_memory_strategy(strategy);
  if (strategy == MemoryStrategy{}) store_.batch_widening();
}

void Learner::broadcast_statistics() const {
  context_.communicator().broadcast(context_.stream(), store_.statistics().mutable_view(), 0);
}

void Learner::broadcast_state() const {
  stepper_.broadcast_state();
  if (const ParameterStore* features = loss_.feature_store()) {
    context_.communicator().broadcast(context_.stream(), features->weights().mutable_view(), 0);
    features->refresh_half_weights();
  }
}

void Learner::run_passes(const StepInput& input) {
  const Tensor count = loss_.count(input.labels);
  const Streamable* const streamed =
      loss_.is_sum_over_pixels() ? model_->streamed(Mode::kTrain) : nullptr;
  for (size_t index = 0; index < input.micro_batches.size(); ++index) {
    const ModeScope training(context_, index == 0 ? Mode::kTrain : Mode::kContinue);
    const data::Batch batch = input.make(input.micro_batches[index]);
    const Truth truth{batch.labels, batch.targets, input.batch_size, count};
    const bool last = index + 1 == input.micro_batches.size();
    if (streamed != nullptr) {
      add_in_strips(*streamed, batch, truth, last);
    } else {
      add_whole(batch, truth, last);
    }
  }
}

void Learner::add_whole(const data::Batch& batch, const Truth& truth, bool last) {
  Tape tape(context_);
  auto head = loss_.is_fused() ? model_->forward_to_head(batch.images) : std::nullopt;
  if (!head) return backward(tape, model_->forward_with(batch.images, batch.seeds), truth, last);
  const Tensor loss = loss_.for_backward(*head, truth, stepper_.loss_scale());
  head.reset();
  stepper_.backward(tape, loss, last);
}

// Each strip goes forward, through the loss and back, which leaves only its share of the gradient
// of the body's map.
void Learner::add_in_strips(const Streamable& network, const data::Batch& batch, const Truth& truth,
                            bool last) {
  Tape body(context_);
  {
    const StreamedTail tail(network, batch.images, model_->memory_strategy().strip_rows);
    for (size_t index = 0; index < tail.strips().size(); ++index) {
      const Strip& strip = tail.strips()[index];
      Tape tape(context_);
      backward(tape, tail(index),
               {view_of(truth.labels, strip), view_of(truth.images, strip), truth.batch_size,
                truth.count},
               last && index + 1 == tail.strips().size());
    }
  }
  body.backward();
}

void Learner::backward(Tape& tape, Tensor output, const Truth& truth, bool last) {
  const Tensor loss = loss_.for_backward(output, truth, stepper_.loss_scale());
  output = {};
  stepper_.backward(tape, loss, last);
}

}  // namespace unet
