#include "nn/train/rank.h"

#include <utility>
#include "core/random.h"

namespace unet {

Rank::Rank(Context& context, const Setup& setup)
    : context_(context),
      setup_(setup),
      draws_(setup.dataset, setup.changes),
      learner_(
          context, setup.model.network(),
          {setup.loss, setup.model.classes, setup.class_weights, setup.model.normalization.bands(),
           setup.savings.recomputed.has(Recomputed::kFeatures), setup.own_loss},
          setup.longest_gradient, setup.savings),
      loader_(context, setup.dataset, Share::most_images(setup, context.communicator().size())),
      scores_(context, setup) {}

void Rank::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                          int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
  learner_.forget_steps();
  batch_sizes_.clear();
  for (const data::BatchIndices& batch : std::span(batches).subspan(first_step))
    batch_sizes_.push_back(std::ssize(batch));
  const Random luck = Random(setup_.seed).fork("items").fork(epoch);
  const auto requests = [this, batches = std::move(batches), luck, first_step](int64_t index) {
    const int64_t step = first_step + index;
    const Interval places = share_of(std::ssize(batches[step])).images;
    std::vector<data::Request> mine;
    for (int64_t place = places.first; place < places.end; ++place)
      mine.push_back(draws_.request(batches[step][place], luck.fork(step).fork(place)));
    return mine;
  };
  loader_.start({count, requests, setup_.changes.any()});
}

void Rank::train_step(const kernels::AdamSettings& settings, const kernels::Wishes& wishes) {
  const int64_t batch_size = batch_sizes_.front();
  batch_sizes_.pop_front();
  const Share share = share_of(batch_size);
  const data::StagedBatch::Contents sent = loader_.send(share.bands);
  const auto input = [&] {
    const data::StagedBatch batch(setup_.dataset, sent);
    return StepInput{batch.labels(), share.micro_batches,
                     [batch](Interval images) { return batch.part(images); }, batch_size};
  };
  // A program's own code may do something else each time, and a short batch is not worth a graph.
  if (setup_.replays && !setup_.model.own_network && !setup_.own_loss &&
      batch_size == setup_.sampler.batch_size) {
    learner_.replay_step(sent.packed.view().data, input, settings, wishes);
  } else {
    learner_.step(input(), settings, wishes);
  }
}

std::optional<Validation> Rank::validate(std::span<const data::BatchIndices> batches,
                                         const std::function<bool(int64_t)>& abandon) {
  learner_.share_statistics();
  const std::vector<data::Request>& views = setup_.valid_views;
  scores_.begin();
  loader_.start({std::ssize(batches), [this, batches, &views](int64_t index) {
                   std::vector<data::Request> mine;
                   const Interval places = share_of(std::ssize(batches[index])).images;
                   for (int64_t place = places.first; place < places.end; ++place)
                     mine.push_back(views[batches[index][place]]);
                   return mine;
                 }});

  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const int64_t batch_size = std::ssize(batches[index]);
    const Share share = share_of(batch_size);
    const data::StagedBatch staged = loader_.stage(share.bands);
    const Tensor count = learner_.loss().count(staged.labels());
    for (const Interval images : share.micro_batches) {
      const data::Batch batch = staged.part(images);
      const Tensor output = learner_.model().forward(batch.images);
      scores_.add(
          index,
          std::span(batches[index]).subspan(share.images.first + images.first, images.size()),
          batch, output, learner_.loss()(output, {batch.labels, batch.targets, batch_size, count}));
    }
  }
  return scores_.finish(batches);
}

}  // namespace unet
