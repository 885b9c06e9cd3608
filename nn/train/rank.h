#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/loader.h"
#include "nn/metrics/confusion.h"
#include "nn/train/learner.h"
#include "nn/train/setup.h"

namespace unet {

struct Validation {
  double loss = 0;  ///< As in fastai, the batches' means weighted by their images.
  ConfusionMatrix confusion;
};

/// All that one rank keeps on its device during a run. The plan device runs the very same.
class Rank : Immovable {
 public:
  Rank(Context& context, const Setup& setup);

  Context& context() const { return context_; }
  Learner& learner() { return learner_; }

  /// Begins loading this rank's shares of these batches of training items.
  void start_training(std::span<const data::BatchIndices> batches);
  /// Queues the step on the next of them.
  void train_step(const kernels::AdamSettings& settings, bool stop_wanted);

  /// The result over all ranks, for these batches of validation items. Waits for the device.
  Validation validate(std::span<const data::BatchIndices> batches);

 private:
  std::vector<data::BatchIndices> shares(std::span<const data::BatchIndices> batches) const;

  Context& context_;
  const Setup& setup_;
  Learner learner_;
  data::Loader loader_;
  ConfusionCounter confusion_;
  Tensor valid_losses_;  // A row for each batch.
};

}  // namespace unet
