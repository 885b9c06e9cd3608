#pragma once

#include "nn/train/tasks/evaluator.h"

namespace unet {

/// For logits of classes that exclude each other: a request's error is its cross-entropy.
class ClassEvaluator : public Evaluator {
 public:
  ClassEvaluator(Context& context, const RunConfig& config, const ImageSet& images);

 protected:
  void read(Validation& result) override;
  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override;
};

}  // namespace unet
