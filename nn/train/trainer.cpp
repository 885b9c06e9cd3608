#include "nn/train/trainer.h"

#include <utility>
#include "core/random.h"
#include "nn/train/tasks/task.h"

namespace unet {

Trainer::Trainer(Context& context, const RunConfig& config, const MemoryStrategy& strategy)
    : context_(context),
      config_(config),
      draws_(config.dataset, config.options.augmentations.value()),
      learner_(context, {config.model.network(), config.loss, config.options.step}, strategy),
      loader_(context, config.dataset, Shard::max_images(config, context.communicator().size())),
      evaluator_(task_of(config.model.task).evaluator(context, config)) {}

Shard Trainer::shard_of(int64_t batch_size) const {
  const Communicator& ranks = context_.communicator();
  return Shard::of(config_, ranks.rank(), ranks.size(), batch_size);
}

std::vector<Interval> Trainer::micro_batches(int64_t batch_size) const {
  const Communicator& ranks = context_.communicator();
  return micro_batches_of(config_, learner_.model().memory_strategy().micro_batches, ranks.rank(),
                          ranks.size(), batch_size);
}

void Trainer::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                             int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
  stepper().drop_graphs();
  batch_sizes_.clear();
  for (const data::BatchIndices& batch : std::span(batches).subspan(first_step))
    batch_sizes_.push_back(std::ssize(batch));
  const Random seeds = Random(config_.options.seed).fork("items").fork(epoch);
  const auto requests = [this, batches = std::move(batches), seeds, first_step](int64_t index) {
    const int64_t step = first_step + index;
    const Interval places = shard_of(std::ssize(batches[step])).images;
    std::vector<data::Request> mine;
    for (int64_t place = places.first; place < places.end; ++place)
      mine.push_back(draws_.request(batches[step][place], seeds.fork(step).fork(place)));
    return mine;
  };
  loader_.start({count, requests, config_.options.augmentations->any()});
}

void Trainer::train_step(const kernels::StepSettings& settings,
                         const kernels::ControlFlags& flags) {
  const int64_t batch_size = batch_sizes_.front();
  batch_sizes_.pop_front();
  const data::StagedBatch::Contents sent = loader_.send(shard_of(batch_size).partition);
  const auto passes = [&] {
    const data::StagedBatch batch(config_.dataset, sent);
    learner_.run_passes({batch.labels(), micro_batches(batch_size),
                         [&](Interval images) { return batch.part(images); }, batch_size});
  };
  // A short batch is not worth a graph.
  if (!config_.capturable || batch_size != config_.sampler.batch_size)
    return stepper().step(settings, flags, passes);
  try {
    stepper().replay_step(sent.packed.view().data, settings, flags, passes);
  } catch (const CaptureFailed& error) {
    throw Error("capturing a step failed, which --no-graph avoids: {}", error.what());
  }
}

std::optional<Validation> Trainer::validate(std::span<const data::BatchIndices> batches,
                                            const std::function<bool(int64_t)>& abandon) {
  learner_.broadcast_statistics();
  const std::vector<data::Request>& requests = config_.valid_requests;
  evaluator_->begin();
  loader_.start({std::ssize(batches), [this, batches, &requests](int64_t index) {
                   std::vector<data::Request> mine;
                   const Interval places = shard_of(std::ssize(batches[index])).images;
                   for (int64_t place = places.first; place < places.end; ++place)
                     mine.push_back(requests[batches[index][place]]);
                   return mine;
                 }});

  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const int64_t batch_size = std::ssize(batches[index]);
    const Shard shard = shard_of(batch_size);
    const data::StagedBatch staged = loader_.stage(shard.partition);
    const Tensor count = learner_.loss().count(staged.labels());
    for (const Interval images : micro_batches(batch_size)) {
      const data::Batch batch = staged.part(images);
      const Tensor output = learner_.model().forward(batch.images);
      evaluator_->add(
          index,
          std::span(batches[index]).subspan(shard.images.first + images.first, images.size()),
          batch, output, learner_.loss()(output, {batch.labels, batch.targets, batch_size, count}));
    }
  }
  return evaluator_->finish(batches);
}

}  // namespace unet
