#include "nn/train/tasks/evaluator.h"

#include <algorithm>

#include "core/format.h"
#include "kernels/cast.h"
#include "nn/ops/resize_nearest.h"
#include "nn/ops/rows.h"
#include "nn/train/tasks/close_up.h"

namespace unet {

Evaluator::Evaluator(Context& context, const RunConfig& config, const ImageSet& images,
                     Shape by_request, DType dtype)
    : context_(context),
      config_(config),
      images_(images),
      terms_(1 + std::ssize(part_names(config.options.loss.value()))),
      batch_losses_(Tensor::empty(
          context, Shape::matrix(terms_ * std::ssize(config.valid_batches()), 1), DType::kF32)),
      by_request_(Tensor::empty(context, by_request.with_batch(config.valid_samples), dtype)) {}

void Evaluator::begin() const {
  for (const Tensor* sums : {&batch_losses_, &by_request_})
    context_.stream().zero(sums->mutable_view());
}

void Evaluator::add(int64_t index, std::span<const int64_t> indices, const data::Batch& batch,
                    const Tensor& output, const Loss::Value& loss) {
  Stream& stream = context_.stream();
  for (int64_t term = 0; term < terms_; ++term) {
    const Tensor& value = term == 0 ? loss.total : loss.parts[term - 1];
    kernels::accumulate(
        stream, value.view(),
        {batch_losses_.mutable_view().part(index * terms_ + term, value.shape()), GradMode::kAdd});
  }
  add_outputs(indices, batch, output);
}

Validation Evaluator::finish(std::span<const data::BatchIndices> batches) {
  for (const Tensor* sums : {&batch_losses_, &by_request_})
    context_.communicator().all_reduce(context_.stream(), sums->mutable_view());
  Validation result;
  read_losses(batches, result);
  read(result);
  return result;
}

void Evaluator::read_losses(std::span<const data::BatchIndices> batches, Validation& result) const {
  const std::vector<float> means = batch_losses_.read<float>();
  std::vector<double> sums(terms_);
  double total = 0;
  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    double pixels = 0;
    for (const int64_t which : batches[index])
      pixels += static_cast<double>(images().valid_requests[which].scored.extent().pixels());
    for (int64_t term = 0; term < terms_; ++term)
      sums[term] += means[(index * terms_ + term) * kPackSize] * pixels;
    total += pixels;
  }
  for (double& sum : sums) sum /= total;
  result.loss = sums[0];
  result.parts.assign(sums.begin() + 1, sums.end());
}

Example Evaluator::example(const Network& network, data::Loader& loader, int64_t which,
                           double error) const {
  const ModelInfo& model = config_.model;
  data::Request request = images().valid_requests[which];
  request.scored = Rect::all(model.framing.size);
  const data::Item& item = images().dataset.item(request.item);
  Example example{images().name_of_sample(config_, which)};
  loader.start({2, [request](int64_t /*batch*/) { return std::vector{request}; }});
  illustrate({item, error, network, loader, config_.partition(context_.communicator().size())},
             example);
  return example;
}

Extent Evaluator::thumbnail() const {
  const Extent size = config_.model.framing.size;
  const int64_t longest = std::max({size.h, size.w, kPictureSide});
  return {ceil_div(size.h * kPictureSide, longest), ceil_div(size.w * kPictureSide, longest)};
}

Tensor Evaluator::thumbnail_logits(const Subject& subject, Example& example) const {
  const data::Batch batch = subject.next();
  Tensor logits = subject.network.forward(batch.images);
  example.close_up = close_up(batch, logits, config_.model);
  const auto& partition = subject.partition;
  if (!partition) return logits;
  const Extent size = thumbnail();
  logits = resize_nearest(logits, size, partition->scaled(size.h, partition->height(), size.h));
  return gathered(logits, {0, size.h});
}

Tensor Evaluator::gathered(const Tensor& image, Interval rows) {
  const auto needs = [&](int rank) { return rank == 0 ? rows : Interval{}; };
  return WithHalo(image, needs)
      .cut(needs(image.partition() ? image.context().communicator().rank() : 0));
}

}  // namespace unet
