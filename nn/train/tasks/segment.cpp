#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "data/encode/png.h"
#include "kernels/argmax.h"

#include "kernels/cross_entropy.h"
#include "nn/train/tasks/class_evaluator.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

data::Raster in_colour(const Tensor& labels) {
  data::Raster picture = data::Raster::of(labels.extent(), 1, labels.read<uint8_t>());
  picture.info.palette = data::class_palette();
  return picture;
}

class MaskEvaluator final : public ClassEvaluator {
 public:
  MaskEvaluator(Context& context, const RunConfig& config, const ImageSet& images)
      : ClassEvaluator(context, config, images),
        confusion_(context, std::ssize(config.model.classes)),
        is_object_(Tensor::empty(context, Shape::vector(config.model.outputs()), DType::kF32)),
        object_pixels_(Tensor::zeros(context, kernels::kCountShape.with_batch(config.valid_samples),
                                     DType::kF64)) {
    std::vector<float> weights(padded(config.model.outputs()));
    std::fill_n(weights.begin(), config.model.outputs(), 1);
    weights[background_of(config.model.classes)] = 0;
    is_object_.write(weights);
  }

 private:
  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override {
    confusion_.add(output, batch.labels);
    for (int64_t n = 0; n < std::ssize(indices); ++n)
      kernels::count_labelled(context().stream(), batch.labels.view().image(n), is_object_.view(),
                              object_pixels_.mutable_view().image(indices[n]));
    ClassEvaluator::add_outputs(indices, batch, output);
  }

  void read(Validation& result) override {
    result.metric_state.confusion = ConfusionCounts(std::ssize(config().model.classes));
    result.metric_state.confusion.add(confusion_.take());
    ClassEvaluator::read(result);
    // A mask that is all ignored gives 0, and is nothing to learn from.
    std::ranges::replace(result.errors, 0.0, NAN);

    context().communicator().all_reduce(context().stream(), object_pixels_.mutable_view());
    const std::vector<double> counts = object_pixels_.read<double>();
    context().stream().zero(object_pixels_.mutable_view());
    for (size_t i = 0; i < counts.size(); i += counts.size() / result.errors.size())
      result.has_objects.push_back(counts[i] > 0);
  }

  void illustrate(const Subject& subject, Example& example) const override {
    const Tensor logits = thumbnail_logits(subject, example);
    if (logits.shape().h == 0) return;
    const data::Batch small = subject.loader.next(thumbnail());
    example.pictures.push_back(data::picture_of(small.images, 0, config().model.normalization));
    const Tensor predicted = Tensor::empty(context(), small.labels.shape(), DType::kU8);
    kernels::argmax(context().stream(), logits.view(), predicted.mutable_view());
    example.pictures.push_back(in_colour(small.labels));
    example.pictures.push_back(in_colour(predicted));
    example.caption = fmt::format("cross-entropy {:.4f}", subject.error);
  }

  ConfusionCounter confusion_;
  Tensor is_object_;      // By class.
  Tensor object_pixels_;  // By request.
};

class Segment : public Task {
 public:
  std::vector<LossKind> losses() const override {
    using enum LossKind;
    return {kCrossEntropy, kDice, kCrossEntropyAndDice, kFocal};
  }
  std::vector<std::string> metrics() const override {
    return {"accuracy",        "error_rate", "foreground_acc", "dice",
            "foreground_dice", "jaccard",    "iou:CLASS"};
  }
  std::vector<std::string> default_metrics() const override {
    return {"accuracy", "dice", "jaccard"};
  }
  std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config,
                                       const ImageSet& images) const override {
    return std::make_unique<MaskEvaluator>(context, config, images);
  }
  std::string legend() const override { return "a validation image, its truth and the prediction"; }
};

class InstancesTask final : public Segment {
 public:
  /// One gap in a rim joins two objects, yet costs little cross-entropy.
  std::vector<LossKind> losses() const override {
    using enum LossKind;
    return {kCrossEntropyAndDice, kCrossEntropy, kDice, kFocal};
  }
};

}  // namespace

const Task& instances_task() {
  static const InstancesTask task;
  return task;
}

const Task& segment_task() {
  static const Segment task;
  return task;
}

}  // namespace unet
