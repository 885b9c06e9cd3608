#include "nn/train/rank.h"

#include <numeric>
#include <utility>
#include "core/random.h"

namespace unet {

Rank::Rank(Context& context, const Setup& setup)
    : context_(context),
      setup_(setup),
      draws_(setup.dataset, setup.changes),
      learner_(
          context, setup.model.network(),
          {setup.loss, setup.model.classes, setup.class_weights, setup.model.normalization.bands()},
          setup.longest_gradient),
      loader_(context, setup.dataset,
              ceil_div(setup.sampler.batch_size, context.communicator().size())),
      scores_(context, setup) {}

data::BatchIndices Rank::my_share(const data::BatchIndices& batch) const {
  return data::share_of(batch, context_.communicator().rank(), context_.communicator().size());
}

void Rank::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                          int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
  batch_sizes_.clear();
  for (const data::BatchIndices& batch : std::span(batches).subspan(first_step))
    batch_sizes_.push_back(std::ssize(batch));
  const Random luck = Random(setup_.seed).fork("items").fork(epoch);
  const auto requests = [this, batches = std::move(batches), luck, first_step](int64_t index) {
    const int64_t step = first_step + index;
    data::BatchIndices places(batches[step].size());
    std::iota(places.begin(), places.end(), 0);
    std::vector<data::Request> mine;
    for (const int64_t place : my_share(places))
      mine.push_back(draws_.request(batches[step][place], luck.fork(step).fork(place)));
    return mine;
  };
  loader_.start({count, requests, setup_.changes.any()});
}

void Rank::train_step(const kernels::AdamSettings& settings, const kernels::Wishes& wishes) {
  learner_.step(loader_.next(), batch_sizes_.front(), settings, wishes);
  batch_sizes_.pop_front();
}

std::optional<Validation> Rank::validate(std::span<const data::BatchIndices> batches,
                                         const std::function<bool(int64_t)>& abandon) {
  learner_.share_statistics();
  const std::vector<data::Request>& views = setup_.valid_views;
  scores_.begin();
  loader_.start({std::ssize(batches), [this, batches, &views](int64_t index) {
                   std::vector<data::Request> mine;
                   for (const int64_t view : my_share(batches[index])) mine.push_back(views[view]);
                   return mine;
                 }});

  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const data::Batch batch = loader_.next();
    const Tensor output = learner_.model().forward(batch.images);
    scores_.add(index, my_share(batches[index]), batch, output,
                learner_.loss()(output, {batch.labels, batch.targets, std::ssize(batches[index])}));
  }
  return scores_.finish(batches);
}

}  // namespace unet
