#pragma once

#include <memory>
#include <vector>

#include "nn/train/images/image_trainer.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {

/// A run of the tiny network on a few generated images.
class TinyRun {
 public:
  explicit TinyRun(Extent size = {40, 48}, int64_t batch_size = 4,
                   const std::function<void(TrainOptions&)>& adjust = {});

  const RunConfig& config() const { return config_; }

  /// A rank with its initial weights, about to load `steps` batches.
  std::unique_ptr<ImageTrainer> start(Context& context, int64_t steps,
                                      const MemoryStrategy& strategy = {}) const;

  /// Takes steps at a constant rate, and returns their statuses.
  static std::vector<kernels::StepStatus> train(Trainer& trainer, int64_t steps);

  static constexpr kernels::StepSettings kSettings{.lr = {3e-4, 3e-4, 3e-4}};

 private:
  TempFolder folder_;
  RunConfig config_;
};

}  // namespace unet::test
