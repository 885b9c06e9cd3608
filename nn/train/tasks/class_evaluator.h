#pragma once

#include "nn/metrics/confusion.h"
#include "nn/train/tasks/evaluator.h"

namespace unet {

/// For logits of classes that exclude each other: it counts a confusion matrix, and a request's
/// error is its cross-entropy.
class ClassEvaluator : public Evaluator {
 public:
  ClassEvaluator(Context& context, const RunConfig& config);

 protected:
  void read(Validation& result) override;

 private:
  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override;

  ConfusionCounter confusion_;
};

}  // namespace unet
