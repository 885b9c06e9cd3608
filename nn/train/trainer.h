#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>
#include "data/load/loader.h"
#include "data/load/requests.h"
#include "nn/train/evaluator.h"
#include "nn/train/examples.h"
#include "nn/train/learner.h"
#include "nn/train/plan/shard.h"
#include "nn/train/run_config.h"

namespace unet {

/// All that one rank keeps on its device during a run. The plan device runs the very same.
class Trainer : Immovable {
 public:
  Trainer(Context& context, const RunConfig& config);

  Context& context() const { return context_; }
  Learner& learner() { return learner_; }

  /// Begins loading this rank's shares of an epoch's batches, from `first_step` on. An image's seed
  /// depends on the seed, the epoch and its place there, and so not on the ranks.
  void start_training(std::vector<data::BatchIndices> batches, int64_t epoch = 0,
                      int64_t first_step = 0);
  /// Queues the step on the next of them.
  void train_step(const kernels::AdamSettings& settings, const kernels::ControlFlags& flags = {});
  /// For data, since that start.
  double waited_seconds() const { return loader_.waited_seconds(); }

  /// The result over all ranks, for these batches of validation views, with rank 0's running
  /// statistics. Waits for the device. `abandon` is asked before each batch, by its index; if it
  /// says so, as it then must on every rank, there is no result and there can be no later one.
  std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                     const std::function<bool(int64_t)>& abandon = {});

  /// With --parallel spatial it is collective, and only rank 0 gets the pictures.
  Example example(int64_t view) { return make_example(config_, learner_.model(), loader_, view); }

 private:
  Shard shard_of(int64_t batch_size) const {
    return Shard::of(config_, context_.communicator(), batch_size);
  }

  Context& context_;
  const RunConfig& config_;
  data::TrainingDraws draws_;
  Learner learner_;
  data::Loader loader_;
  Evaluator scores_;
  std::deque<int64_t> batch_sizes_;  // Of the steps to come, over all ranks.
};

}  // namespace unet
