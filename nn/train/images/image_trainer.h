#pragma once

#include "data/load/loader.h"
#include "nn/train/images/image_set.h"
#include "nn/train/learner.h"
#include "nn/train/tasks/evaluator.h"
#include "nn/train/trainer.h"

namespace unet {

/// Trains on `images`, which are the data of `config`.
class ImageTrainer final : public Trainer {
 public:
  ImageTrainer(Context& context, const RunConfig& config, const ImageSet& images,
               const MemoryStrategy& strategy);

  Learner& learner() override { return learner_; }
  double waited_seconds() const override { return loader_.waited_seconds(); }
  std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                     const Abandon& abandon) override;
  Example example(int64_t sample, double error) override {
    return evaluator_->example(learner_.model(), loader_, sample, error);
  }

 private:
  void start_loading(std::vector<data::BatchIndices> batches, int64_t epoch,
                     int64_t first_step) override;
  Sent send(int64_t batch_size) override;

  const ImageSet& images_;
  data::TrainingDraws draws_;
  Learner learner_;
  data::Loader loader_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace unet
