#include <algorithm>

#include "core/format.h"
#include "kernels/argmax.h"
#include "nn/infer/output_rows.h"
#include "nn/train/tasks/class_evaluator.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

/// It keeps each image's prediction, since a matrix would grow with the square of the classes.
class LabelEvaluator final : public ClassEvaluator {
 public:
  LabelEvaluator(Context& context, const RunConfig& config, const ImageSet& images)
      : ClassEvaluator(context, config, images),
        predictions_(Tensor::zeros(context, {config.valid_samples, 1, 1, 1}, DType::kI64)) {}

 private:
  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override {
    for (int64_t n = 0; n < std::ssize(indices); ++n)
      kernels::argmax(context().stream(), output.view().image(n),
                      predictions_.mutable_view().image(indices[n]));
    ClassEvaluator::add_outputs(indices, batch, output);
  }

  void read(Validation& result) override {
    ClassEvaluator::read(result);
    context().communicator().all_reduce(context().stream(), predictions_.mutable_view());
    const std::vector<int64_t> predicted = predictions_.read<int64_t>();
    context().stream().zero(predictions_.mutable_view());
    ConfusionCounts& confusion = result.metric_state.confusion;
    confusion = ConfusionCounts(std::ssize(config().model.classes));
    for (size_t i = 0; i < predicted.size(); ++i) {
      if (predicted[i] >= 0)
        confusion.add(images().dataset.item(images().valid_requests[i].item).label, predicted[i]);
    }
  }

  void illustrate(const Subject& subject, Example& example) const override {
    const ModelInfo& model = config().model;
    const Tensor logits = subject.network.forward(subject.next().images);
    example.pictures.push_back(
        data::picture_of(subject.loader.next(thumbnail()).images, 0, model.normalization));
    const std::vector<float> chances = OutputRows{0, {1, 1}, logits, {{1, 1}}}.probabilities();
    const auto best = std::ranges::max_element(chances);
    example.caption =
        fmt::format("is {}, taken for {} at {:.0f}%", model.classes[subject.item.label].name,
                    model.classes[best - chances.begin()].name, 100 * *best);
  }

  Tensor predictions_;
};

class Classify final : public Task {
 public:
  std::vector<LossKind> losses() const override {
    return {LossKind::kCrossEntropy, LossKind::kFocal};
  }
  std::vector<std::string> metrics() const override { return {"accuracy", "error_rate"}; }
  std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config,
                                       const ImageSet& images) const override {
    return std::make_unique<LabelEvaluator>(context, config, images);
  }
};

}  // namespace

const Task& classify_task() {
  static const Classify task;
  return task;
}

}  // namespace unet
