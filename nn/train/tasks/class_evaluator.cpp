#include "nn/train/tasks/class_evaluator.h"

#include "nn/losses/cross_entropy.h"

namespace unet {

ClassEvaluator::ClassEvaluator(Context& context, const RunConfig& config, const ImageSet& images)
    : Evaluator(context, config, images, Shape::vector(1), DType::kF32) {}

void ClassEvaluator::add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                                 const Tensor& output) {
  for (int64_t n = 0; n < std::ssize(indices); ++n) {
    const Tensor labels = batch.labels.image(n);
    const Tensor count = labels.partition() ? count_labelled(labels) : count_own_labelled(labels);
    context().stream().copy(cross_entropy(output.image(n), labels, count).view(),
                            by_request().mutable_view().image(indices[n]));
  }
}

void ClassEvaluator::read(Validation& result) {
  const std::vector<float> losses = by_request().read<float>();
  for (size_t i = 0; i < losses.size(); i += kPackSize) result.errors.push_back(losses[i]);
}

}  // namespace unet
