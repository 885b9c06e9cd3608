#include "nn/train/trainer.h"

#include <utility>
#include "core/random.h"

namespace unet {

Trainer::Trainer(Context& context, const RunConfig& config)
    : context_(context),
      config_(config),
      draws_(config.dataset, config.augmentations),
      learner_(context, config.model.network(),
               {config.loss, config.model.classes, config.class_weights,
                config.model.normalization.bands(),
                config.strategy.recomputed.has(Recomputed::kFeatures), config.own_loss},
               config.max_grad_norm, config.strategy),
      loader_(context, config.dataset, Shard::max_images(config, context.communicator().size())),
      scores_(context, config) {}

void Trainer::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                             int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
  learner_.forget_steps();
  batch_sizes_.clear();
  for (const data::BatchIndices& batch : std::span(batches).subspan(first_step))
    batch_sizes_.push_back(std::ssize(batch));
  const Random item_seed = Random(config_.seed).fork("items").fork(epoch);
  const auto requests = [this, batches = std::move(batches), item_seed, first_step](int64_t index) {
    const int64_t step = first_step + index;
    const Interval places = shard_of(std::ssize(batches[step])).images;
    std::vector<data::Request> mine;
    for (int64_t place = places.first; place < places.end; ++place)
      mine.push_back(draws_.request(batches[step][place], item_seed.fork(step).fork(place)));
    return mine;
  };
  loader_.start({count, requests, config_.augmentations.any()});
}

void Trainer::train_step(const kernels::AdamSettings& settings,
                         const kernels::ControlFlags& flags) {
  const int64_t batch_size = batch_sizes_.front();
  batch_sizes_.pop_front();
  const Shard shard = shard_of(batch_size);
  const data::StagedBatch::Contents sent = loader_.send(shard.partition);
  const auto input = [&] {
    const data::StagedBatch batch(config_.dataset, sent);
    return StepInput{batch.labels(), shard.micro_batches,
                     [batch](Interval images) { return batch.part(images); }, batch_size};
  };
  // A program's own code may do something else each time, and a short batch is not worth a graph.
  if (config_.cuda_graphs && !config_.model.own_network && !config_.own_loss &&
      batch_size == config_.sampler.batch_size) {
    learner_.replay_step(sent.packed.view().data, input, settings, flags);
  } else {
    learner_.step(input(), settings, flags);
  }
}

std::optional<Validation> Trainer::validate(std::span<const data::BatchIndices> batches,
                                            const std::function<bool(int64_t)>& abandon) {
  learner_.share_statistics();
  const std::vector<data::Request>& views = config_.valid_views;
  scores_.begin();
  loader_.start({std::ssize(batches), [this, batches, &views](int64_t index) {
                   std::vector<data::Request> mine;
                   const Interval places = shard_of(std::ssize(batches[index])).images;
                   for (int64_t place = places.first; place < places.end; ++place)
                     mine.push_back(views[batches[index][place]]);
                   return mine;
                 }});

  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const int64_t batch_size = std::ssize(batches[index]);
    const Shard shard = shard_of(batch_size);
    const data::StagedBatch staged = loader_.stage(shard.partition);
    const Tensor count = learner_.loss().count(staged.labels());
    for (const Interval images : shard.micro_batches) {
      const data::Batch batch = staged.part(images);
      const Tensor output = learner_.model().forward(batch.images);
      scores_.add(
          index,
          std::span(batches[index]).subspan(shard.images.first + images.first, images.size()),
          batch, output, learner_.loss()(output, {batch.labels, batch.targets, batch_size, count}));
    }
  }
  return scores_.finish(batches);
}

}  // namespace unet
