#include "nn/train/trainer.h"

#include <utility>

namespace unet {

Shard Trainer::shard_of(int64_t batch_size) const {
  const Communicator& ranks = context_.communicator();
  return Shard::of(config_, ranks.rank(), ranks.size(), batch_size);
}

std::vector<Interval> Trainer::micro_batches(int64_t batch_size) {
  const Communicator& ranks = context_.communicator();
  return micro_batches_of(config_, learner().model().memory_strategy().micro_batches, ranks.rank(),
                          ranks.size(), batch_size);
}

void Trainer::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                             int64_t first_step) {
  stepper().drop_graphs();
  batch_sizes_.clear();
  for (const data::BatchIndices& batch : std::span(batches).subspan(first_step))
    batch_sizes_.push_back(std::ssize(batch));
  start_loading(std::move(batches), epoch, first_step);
}

void Trainer::train_step(const kernels::StepSettings& settings,
                         const kernels::ControlFlags& flags) {
  const int64_t batch_size = batch_sizes_.front();
  batch_sizes_.pop_front();
  const Sent sent = send(batch_size);
  // A short batch is not worth a graph.
  if (!config_.capturable || batch_size != config_.sampler.batch_size)
    return stepper().step(settings, flags, sent.passes);
  try {
    stepper().replay_step(sent.source, settings, flags, sent.passes);
  } catch (const CaptureFailed& error) {
    throw Error("capturing a step failed, which --no-graph avoids: {}", error.what());
  }
}

}  // namespace unet
