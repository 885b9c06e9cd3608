#include <algorithm>

#include "core/format.h"
#include "nn/infer/output_rows.h"
#include "nn/train/tasks/class_evaluator.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

class LabelEvaluator final : public ClassEvaluator {
 public:
  using ClassEvaluator::ClassEvaluator;

 private:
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
};

class Classify final : public Task {
 public:
  std::vector<LossKind> losses() const override {
    return {LossKind::kCrossEntropy, LossKind::kFocal};
  }
  std::vector<std::string> metrics() const override { return {"accuracy", "error_rate"}; }
  std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config) const override {
    return std::make_unique<LabelEvaluator>(context, config);
  }
};

}  // namespace

const Task& classify_task() {
  static const Classify task;
  return task;
}

}  // namespace unet
