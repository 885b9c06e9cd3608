#include "nn/train/learner.h"

#include "nn/models/streamed_tail.h"

namespace unet {

Learner::Learner(Context& context, const Options& options, const MemoryStrategy& strategy)
    : TrainState(context, Network::make(options.network), options.optimizer, options.step,
                 strategy),
      loss_(context, options.loss, strategy.recomputed.has(Recomputed::kFeatures)) {}

void Learner::run_passes(const StepInput& input) {
  const Tensor count = loss_.count(input.labels);
  const Streamable* const streamed =
      loss_.is_sum_over_pixels() ? model().streamed(Mode::kTrain) : nullptr;
  for (size_t index = 0; index < input.micro_batches.size(); ++index) {
    const ModeScope training(context(), index == 0 ? Mode::kTrain : Mode::kContinue);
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
  Tape tape(context());
  auto head = loss_.is_fused() ? model().forward_to_head(batch.images) : std::nullopt;
  if (!head) return backward(tape, model().forward_with(batch.images, batch.seeds), truth, last);
  const Tensor loss = loss_.for_backward(*head, truth, stepper().loss_scale());
  head.reset();
  stepper().backward(tape, loss, last);
}

// Each strip goes forward, through the loss and back, which leaves only its share of the gradient
// of the body's map.
void Learner::add_in_strips(const Streamable& network, const data::Batch& batch, const Truth& truth,
                            bool last) {
  Tape body(context());
  {
    const StreamedTail tail(network, batch.images, model().memory_strategy().strip_rows);
    for (size_t index = 0; index < tail.strips().size(); ++index) {
      const Strip& strip = tail.strips()[index];
      Tape tape(context());
      backward(tape, tail(index),
               {view_of(truth.labels, strip), view_of(truth.images, strip), truth.batch_size,
                truth.count},
               last && index + 1 == tail.strips().size());
    }
  }
  body.backward();
}

void Learner::backward(Tape& tape, Tensor output, const Truth& truth, bool last) {
  const Tensor loss = loss_.for_backward(output, truth, stepper().loss_scale());
  output = {};
  stepper().backward(tape, loss, last);
}

}  // namespace unet
