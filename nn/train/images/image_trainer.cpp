#include "nn/train/images/image_trainer.h"

#include <utility>
#include "core/random.h"
#include "nn/train/tasks/task.h"

namespace unet {

ImageTrainer::ImageTrainer(Context& context, const RunConfig& config, const ImageSet& images,
                           const MemoryStrategy& strategy)
    : Trainer(context, config),
      images_(images),
      draws_(images_.dataset, config.options.augmentations.value()),
      learner_(context,
               {config.model.network(), images_.loss, config.options.step,
                optimizer_of(config.options.optimizer)},
               strategy),
      loader_(context, images_.dataset, Shard::max_images(config, context.communicator().size())),
      evaluator_(task_of(config.model.task).evaluator(context, config, images)) {}

void ImageTrainer::start_loading(std::vector<data::BatchIndices> batches, int64_t epoch,
                                 int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
  const Random seeds = Random(config().options.seed).fork("items").fork(epoch);
  const auto requests = [this, batches = std::move(batches), seeds, first_step](int64_t index) {
    const int64_t step = first_step + index;
    const Interval places = shard_of(std::ssize(batches[step])).images;
    std::vector<data::Request> mine;
    for (int64_t place = places.first; place < places.end; ++place)
      mine.push_back(draws_.request(batches[step][place], seeds.fork(step).fork(place)));
    return mine;
  };
  loader_.start({count, requests, config().options.augmentations->any()});
}

Trainer::Sent ImageTrainer::send(int64_t batch_size) {
  const data::StagedBatch::Contents sent = loader_.send(shard_of(batch_size).partition);
  return {sent.packed.view().data, [this, sent, batch_size] {
            const data::StagedBatch batch(images_.dataset, sent);
            learner_.run_passes({batch.labels(), micro_batches(batch_size),
                                 [&](Interval images) { return batch.part(images); }, batch_size});
          }};
}

std::optional<Validation> ImageTrainer::validate(std::span<const data::BatchIndices> batches,
                                                 const Abandon& abandon) {
  learner_.broadcast_statistics();
  const std::vector<data::Request>& requests = images_.valid_requests;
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
