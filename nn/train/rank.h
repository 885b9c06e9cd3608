#pragma once

#include <cstdint>
#include <functional>
#include <optional>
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
  void train_step(const kernels::AdamSettings& settings, const kernels::Wishes& wishes = {});

  /// The result over all ranks, for these batches of validation items, with rank 0's running
  /// statistics. Waits for the device. `abandon` is asked before each batch, by its index; if it
  /// says so, as it then must on every rank, there is no result and there can be no later one.
  std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                     const std::function<bool(int64_t)>& abandon = {});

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
