#include "nn/train/evaluator.h"

#include <cmath>
#include "kernels/cast.h"
#include "kernels/image_quality.h"
#include "nn/losses/cross_entropy.h"
#include "nn/ops/rows.h"

namespace unet {

Evaluator::Evaluator(Context& context, const RunConfig& config)
    : context_(context),
      config_(config),
      terms_(1 + std::ssize(part_names(config.loss))),
      batch_losses_(Tensor::empty(
          context, Shape::matrix(terms_ * std::ssize(config.valid_batches()), 1), DType::kF32)) {
  const int64_t views = std::ssize(config.valid_views);
  if (config.model.task == Task::kRestore) {
    normalization_ = config.model.normalization.on(context);
    by_view_ = Tensor::empty(
        context, kernels::image_quality_shape(normalization_.channels()).with_batch(2 * views),
        DType::kF64);
  } else {
    by_view_ = Tensor::empty(context, Shape::vector(1).with_batch(views), DType::kF32);
    confusion_.emplace(context, std::ssize(config.model.classes));
  }
}

void Evaluator::begin() const {
  for (const Tensor* sums : {&batch_losses_, &by_view_})
    context_.stream().zero(sums->mutable_view());
}

void Evaluator::add(int64_t index, std::span<const int64_t> views, const data::Batch& batch,
                    const Tensor& output, const Loss::Value& loss) {
  Stream& stream = context_.stream();
  for (int64_t term = 0; term < terms_; ++term) {
    const Tensor& value = term == 0 ? loss.total : loss.parts[term - 1];
    kernels::accumulate(
        stream, value.view(),
        {batch_losses_.mutable_view().part(index * terms_ + term, value.shape()), GradMode::kAdd});
  }
  if (confusion_) confusion_->add(output, batch.labels);
  for (int64_t n = 0; n < std::ssize(views); ++n) {
    if (!confusion_) {
      add_image_quality(views[n], batch.images.image(n), output.image(n), batch.targets.image(n));
      continue;
    }
    const Tensor labels = batch.labels.image(n);
    const Tensor count = labels.partition() ? count_labelled(labels) : count_own_labelled(labels);
    stream.copy(cross_entropy(output.image(n), labels, count).view(),
                by_view_.mutable_view().image(views[n]));
  }
}

void Evaluator::add_image_quality(int64_t view, const Tensor& input, const Tensor& output,
                                  const Tensor& target) const {
  const data::Request& request = config_.valid_views[view];
  // A shard's SSIM windows reach into its neighbours.
  const auto with_reach = [&](Interval rows) {
    constexpr int64_t kReach = kernels::kSsimWindow / 2;
    return Interval{rows.first - kReach, rows.end + kReach}.within({0, target.whole_extent().h});
  };
  const Interval held = with_reach(target.rows());
  Rect part = request.scored * config_.model.scale;
  const Interval rows = target.rows().within({part.top, part.top + part.h}).from(held.first);
  part = {rows.first, part.left, rows.size(), part.w};

  const auto levels_of = [&](const Tensor& shard) {
    const Tensor image = WithHalo(shard, [&](int rank) {
                           return with_reach(shard.partition()->of(rank));
                         }).cut(held);
    Tensor levels = Tensor::empty(context_, image.shape(), DType::kF32);
    kernels::to_levels(context_.stream(), image.view(), normalization_.view(),
                       config_.dataset.item(request.item).image.wide ? 65535 : 255,
                       levels.mutable_view());
    return levels;
  };
  const Tensor wanted = levels_of(target);
  for (int64_t row = 2 * view; const Tensor* image : {&output, &input}) {
    kernels::image_quality(context_.stream(), levels_of(*image).view(), wanted.view(), part,
                           by_view_.mutable_view().image(row++));
  }
}

Validation Evaluator::finish(std::span<const data::BatchIndices> batches) {
  for (const Tensor* sums : {&batch_losses_, &by_view_})
    context_.communicator().all_reduce(context_.stream(), sums->mutable_view());
  Validation result;
  read_losses(batches, result);
  if (!confusion_) {
    read_image_quality(result);
    return result;
  }
  result.metric_state.confusion = confusion_->take();
  const std::vector<float> losses = by_view_.read<float>();
  // A mask that is all ignored gives 0, and is nothing to learn from.
  const bool zero_is_void = config_.model.task == Task::kSegment;
  for (size_t i = 0; i < losses.size(); i += kPackSize)
    result.errors.push_back(losses[i] == 0 && zero_is_void ? NAN : losses[i]);
  return result;
}

void Evaluator::read_losses(std::span<const data::BatchIndices> batches, Validation& result) const {
  const std::vector<float> means = batch_losses_.read<float>();
  std::vector<double> sums(terms_);
  double total = 0;
  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    double pixels = 0;
    for (const int64_t view : batches[index])
      pixels += static_cast<double>(config_.valid_views[view].scored.extent().pixels());
    for (int64_t term = 0; term < terms_; ++term)
      sums[term] += means[(index * terms_ + term) * kPackSize] * pixels;
    total += pixels;
  }
  for (double& sum : sums) sum /= total;
  result.loss = sums[0];
  result.parts.assign(sums.begin() + 1, sums.end());
}

void Evaluator::read_image_quality(Validation& result) const {
  const std::vector<double> sums = by_view_.read<double>();
  const size_t length = sums.size() / config_.valid_views.size() / 2;
  const auto row = [&](size_t index) {
    return ImageQuality::of(std::span(sums).subspan(index * length, length));
  };
  result.metric_state.images.resize(config_.dataset.valid.size());
  for (size_t view = 0; view < config_.valid_views.size(); ++view) {
    const ImageQuality one = row(2 * view);
    result.metric_state.images[config_.valid_views[view].item - config_.dataset.train.size()] +=
        one;
    // Rounding's own error on both sides keeps a blank view from being the best or the worst.
    const double rounding = one.values / (12 * 255 * 255);
    result.errors.push_back((one.squared_error + rounding) /
                            (row(2 * view + 1).squared_error + rounding));
  }
}

}  // namespace unet
