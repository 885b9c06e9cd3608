#include "nn/train/rank.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include "core/format.h"
#include "core/random.h"
#include "kernels/argmax.h"
#include "nn/losses/cross_entropy.h"

namespace unet {
namespace {

Extent thumbnail_of(Extent size) {
  constexpr int64_t kLongest = 192;
  const int64_t longest = std::max({size.h, size.w, kLongest});
  return {ceil_div(size.h * kLongest, longest), ceil_div(size.w * kLongest, longest)};
}

}  // namespace

Rank::Rank(Context& context, const Setup& setup)
    : context_(context),
      setup_(setup),
      draws_(setup.dataset, setup.changes),
      learner_(context, setup.model.network(), setup.class_weights),
      loader_(context, setup.dataset,
              ceil_div(setup.sampler.batch_size, context.communicator().size())),
      confusion_(context, std::ssize(setup.model.classes)),
      valid_losses_(Tensor::empty(
          context,
          Shape::matrix(std::ssize(setup.valid_views) + std::ssize(setup.valid_batches()), 1),
          DType::kF32)) {}

data::BatchIndices Rank::my_share(const data::BatchIndices& batch) const {
  return data::share_of(batch, context_.communicator().rank(), context_.communicator().size());
}

void Rank::start_training(std::vector<data::BatchIndices> batches, int64_t epoch,
                          int64_t first_step) {
  const int64_t count = std::ssize(batches) - first_step;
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
  learner_.step(loader_.next(), settings, wishes);
}

void Rank::keep_loss(const Tensor& loss, int64_t row) const {
  context_.stream().copy(loss.view(), valid_losses_.mutable_view().part(row, loss.shape()));
}

std::optional<Validation> Rank::validate(std::span<const data::BatchIndices> batches,
                                         const std::function<bool(int64_t)>& abandon) {
  learner_.share_statistics();
  const std::vector<data::Request>& views = setup_.valid_views;
  const Tensor& weights = learner_.class_weights();
  context_.stream().zero(valid_losses_.mutable_view());
  loader_.start({std::ssize(batches), [this, batches, &views](int64_t index) {
                   std::vector<data::Request> mine;
                   for (const int64_t view : my_share(batches[index])) mine.push_back(views[view]);
                   return mine;
                 }});

  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    const data::Batch batch = loader_.next();
    const Tensor logits = learner_.model().forward(batch.images);
    keep_loss(cross_entropy(logits, batch.labels, count_labelled(batch.labels, weights), weights),
              std::ssize(views) + index);
    confusion_.add(logits, batch.labels);
    for (int64_t n = 0; const int64_t view : my_share(batches[index])) {
      const Tensor labels = batch.labels.image(n);
      keep_loss(
          cross_entropy(logits.image(n++), labels, count_own_labelled(labels, weights), weights),
          view);
    }
  }

  context_.communicator().all_reduce(context_.stream(), valid_losses_.mutable_view());
  Validation result{.confusion = confusion_.take()};
  const std::vector<float> rows = valid_losses_.read<float>();
  for (size_t view = 0; view < views.size(); ++view)
    result.losses.push_back(rows[view * kPackSize]);
  double total = 0;
  for (size_t index = 0; index < batches.size(); ++index) {
    double pixels = 0;
    for (const int64_t view : batches[index])
      pixels += static_cast<double>(views[view].scored.extent().pixels());
    result.loss += rows[(views.size() + index) * kPackSize] * pixels;
    total += pixels;
  }
  result.loss /= total;
  return result;
}

Example Rank::example(int64_t view) {
  data::Request request = setup_.valid_views[view];
  request.scored = Rect::all(setup_.model.framing.size);
  loader_.start({2, [request](int64_t /*batch*/) { return std::vector{request}; }});
  const Tensor logits = learner_.model().forward(loader_.next().images);
  const Extent size = thumbnail_of(setup_.model.framing.size);
  const data::Batch small = loader_.next(size);
  const Tensor predicted = Tensor::empty(context_, small.labels.shape(), DType::kU8);
  kernels::argmax(context_.stream(), logits.view(), predicted.mutable_view());

  Example example{.name = setup_.dataset.item(request.item).name,
                  .image = data::picture_of(small.images, 0, setup_.model.normalization),
                  .truth = data::Raster::of(size, 1, small.labels.read<uint8_t>()),
                  .prediction = data::Raster::of(size, 1, predicted.read<uint8_t>())};
  if (setup_.model.framing.mode == ResizeMode::kTile)
    example.name += fmt::format(" at x {}, y {}", request.window.left, request.window.top);
  return example;
}

}  // namespace unet
