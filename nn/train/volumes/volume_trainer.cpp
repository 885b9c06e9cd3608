#include "nn/train/volumes/volume_trainer.h"

#include <cmath>
#include <utility>

#include "core/format.h"
#include "kernels/cast.h"
#include "nn/train/volumes/planes.h"

namespace unet {

VolumeTrainer::VolumeTrainer(Context& context, const RunConfig& config, const VolumeSet& volumes,
                             const MemoryStrategy& strategy)
    : Trainer(context, config),
      volumes_(volumes),
      state_(context, Network::make(config.model.network()), optimizer_of(config.options.optimizer),
             config.options.step, strategy),
      loss_(context, volumes_.plans()),
      loader_(context, volumes_.store(), Shard::max_images(config, context.communicator().size()),
              config.options.volume.augmentations.value()),
      valid_loss_(Tensor::empty(context, Shape::vector(1), DType::kF32)),
      patch_counts_(context, volumes_.plans().labels, config.valid_samples) {
  const VolumeLabels& labels = volumes_.plans().labels;
  if (!labels.has_regions()) confusion_.emplace(context, labels.outputs());
}

void VolumeTrainer::start_loading(std::vector<data::BatchIndices> batches, int64_t epoch,
                                  int64_t first_step) {
  const int64_t first = epoch * config().sampler.steps() + first_step;
  const Interval places = shard_of(config().sampler.batch_size).images;
  const auto requests = [this, first, places](int64_t index) {
    std::vector<data::PatchRequest> mine;
    mine.reserve(places.size());
    for (int64_t place = places.first; place < places.end; ++place)
      mine.push_back(volumes_.sampler().training(first + index, place));
    return mine;
  };
  loader_.start({std::ssize(batches) - first_step, requests,
                 config().options.volume.augmentations.value().any()});
}

Trainer::Sent VolumeTrainer::send(int64_t batch_size) {
  const data::StagedPatches staged = loader_.send(shard_of(batch_size).partition);
  return {staged.packed.view().data,
          [this, staged, batch_size] { run_passes(staged, batch_size); }};
}

DeepSupervisionLoss::Forward VolumeTrainer::forward_of(const data::StagedPatches& staged) const {
  return [this, &staged](Interval patches) {
    return state_.model().forward_all(staged.images(patches));
  };
}

void VolumeTrainer::run_passes(const data::StagedPatches& staged, int64_t batch_size) {
  const ModeScope training(context(), Mode::kTrain);
  const std::vector<Interval> pieces = micro_batches(batch_size);
  const DeepSupervisionLoss::Forward forward = forward_of(staged);
  const auto batch = loss_.begin(staged.labels(), batch_size, pieces, forward);
  for (const Interval& patches : pieces) {
    Tape tape(context());
    const Tensor share =
        loss_.for_backward(forward(patches), batch, patches, stepper().loss_scale());
    stepper().backward(tape, share, &patches == &pieces.back());
  }
}

std::optional<Validation> VolumeTrainer::validate(std::span<const data::BatchIndices> batches,
                                                  const Abandon& abandon) {
  context().stream().zero(valid_loss_.mutable_view());
  loader_.start({std::ssize(batches), [this, batches](int64_t index) {
                   const Interval places = shard_of(std::ssize(batches[index])).images;
                   std::vector<data::PatchRequest> mine;
                   mine.reserve(places.size());
                   for (int64_t place = places.first; place < places.end; ++place)
                     mine.push_back(volumes_.sampler().validation(batches[index][place]));
                   return mine;
                 }});
  for (int64_t index = 0; index < std::ssize(batches); ++index) {
    if (abandon && abandon(index)) return std::nullopt;
    evaluate(loader_.send(shard_of(std::ssize(batches[index])).partition), batches[index]);
  }
  return read_validation(std::ssize(batches));
}

void VolumeTrainer::evaluate(const data::StagedPatches& staged, const data::BatchIndices& samples) {
  const int64_t batch_size = std::ssize(samples);
  const int64_t first = samples.front() + shard_of(batch_size).images.first;
  const std::vector<Interval> pieces = micro_batches(batch_size);
  const DeepSupervisionLoss::Forward forward = forward_of(staged);
  const Tensor all_labels = staged.labels();
  const auto batch = loss_.begin(all_labels, batch_size, pieces, forward);
  for (const Interval patches : pieces) {
    const std::vector<Tensor> heads = forward(patches);
    kernels::accumulate(context().stream(), loss_(heads, batch, patches).view(),
                        {valid_loss_.mutable_view(), GradMode::kAdd});
    if (patches.empty()) continue;
    const Tensor labels = all_labels.images(patches);
    patch_counts_.add(heads.front(), labels, first + patches.first);
    if (confusion_) confusion_->add(heads.front(), labels);
  }
}

Validation VolumeTrainer::read_validation(int64_t batches) {
  context().communicator().all_reduce(context().stream(), valid_loss_.mutable_view());
  Validation result{.loss = valid_loss_.read<float>()[0] / static_cast<double>(batches)};
  const int64_t classes = volumes_.plans().labels.outputs();
  ConfusionCounts& pooled = result.metric_state.confusion = ConfusionCounts(classes);
  if (confusion_) pooled.add(confusion_->take());

  for (const PatchCounter::Counts& patch : patch_counts_.take()) {
    double dice = 0;
    int64_t present = 0;
    bool has_objects = false;
    for (int64_t c = confusion_ ? 1 : 0; c < classes; ++c) {
      const ConfusionCounts::Decisions& counts = patch[c];
      if (!confusion_) pooled.add(c, counts);
      const int64_t both = counts.truths + counts.predictions;
      if (both == 0) continue;
      dice += 2 * static_cast<double>(counts.hits) / static_cast<double>(both);
      ++present;
      has_objects = has_objects || counts.truths > 0;
    }
    result.errors.push_back(present > 0 ? 1 - dice / static_cast<double>(present) : NAN);
    result.has_objects.push_back(has_objects);
  }
  return result;
}

Example VolumeTrainer::example(int64_t sample, double error) {
  loader_.start({1, [this, sample](int64_t /*batch*/) {
                   return std::vector{volumes_.sampler().validation(sample)};
                 }});
  const data::StagedPatches staged = loader_.send(shard_of(1).partition);
  const Tensor labels = staged.labels();
  const Tensor image = staged.images({0, 1});
  return {volumes_.name_of_sample(config(), sample), fmt::format("Dice {:.4f}", 1 - error),
          draw_planes(volumes_.plans(), image, labels, state_.model().forward(image))};
}

}  // namespace unet
