#include "nn/train/rank.h"

#include "nn/losses/cross_entropy.h"

namespace unet {

Rank::Rank(Context& context, const Setup& setup)
    : context_(context),
      setup_(setup),
      learner_(context, setup.model.network()),
      loader_(context, setup.dataset,
              {.size = setup.model.size,
               .normalization = setup.model.normalization,
               .most_items = ceil_div(setup.sampler.batch_size, context.communicator().size())}),
      confusion_(context, std::ssize(setup.model.classes)),
      valid_losses_(Tensor::empty(context, Shape::matrix(std::ssize(setup.valid_batches()), 1),
                                  DType::kF32)) {}

std::vector<data::BatchIndices> Rank::shares(std::span<const data::BatchIndices> batches) const {
  const Communicator& ranks = context_.communicator();
  std::vector<data::BatchIndices> mine;
  for (const data::BatchIndices& batch : batches) {
    mine.push_back(data::share_of(batch, ranks.rank(), ranks.size()));
  }
  return mine;
}

void Rank::start_training(std::span<const data::BatchIndices> batches) {
  loader_.start(setup_.dataset.train, shares(batches));
}

void Rank::train_step(const kernels::AdamSettings& settings, const kernels::Wishes& wishes) {
  learner_.step(loader_.next(), settings, wishes);
}

std::optional<Validation> Rank::validate(std::span<const data::BatchIndices> batches,
                                         const std::function<bool(int64_t)>& abandon) {
  learner_.share_statistics();
  Stream& stream = context_.stream();
  const Tensor losses = valid_losses_.slice(0, Shape::matrix(std::ssize(batches), 1));
  loader_.start(setup_.dataset.valid, shares(batches));
  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const data::Batch batch = loader_.next();
    const Tensor logits = learner_.model().forward(batch.images);
    const Tensor loss = cross_entropy(logits, batch.labels, count_labelled(batch.labels));
    stream.copy(loss.view(), losses.slice(index * kPackSize, loss.shape()).mutable_view());
    confusion_.add(logits, batch.labels);
  }
  context_.communicator().all_reduce(stream, losses.mutable_view());

  Validation result{.confusion = confusion_.take()};
  const std::vector<float> means = losses.read<float>();
  double images = 0;
  for (size_t index = 0; index < batches.size(); ++index) {
    result.loss += double{means[index * kPackSize]} * static_cast<double>(batches[index].size());
    images += static_cast<double>(batches[index].size());
  }
  result.loss /= images;
  return result;
}

}  // namespace unet
