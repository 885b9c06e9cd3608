#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>
#include "data/load/loader.h"
#include "data/load/requests.h"
#include "nn/train/learner.h"
#include "nn/train/plan/shard.h"
#include "nn/train/run_config.h"
#include "nn/train/tasks/evaluator.h"

namespace unet {

/// All that one rank keeps on its device during a run. The plan device runs the very same.
class Trainer : Immovable {
 public:
  Trainer(Context& context, const RunConfig& config, const MemoryStrategy& strategy = {});

  Context& context() const { return context_; }
  const RunConfig& config() const { return config_; }
  Learner& learner() { return learner_; }
  Stepper& stepper() { return learner_.stepper(); }

  /// Begins loading this rank's shards of an epoch's batches, from `first_step` on. An image's seed
  /// depends on the seed, the epoch and its place there, and so not on the ranks.
  void start_training(std::vector<data::BatchIndices> batches, int64_t epoch = 0,
                      int64_t first_step = 0);
  /// Queues the step on the next of them.
  void train_step(const kernels::StepSettings& settings, const kernels::ControlFlags& flags = {});
  /// For data, since that start.
  double waited_seconds() const { return loader_.waited_seconds(); }

  /// The result over all ranks, for these batches of validation requests, with rank 0's running
  /// statistics. Waits for the device. `abandon` is asked before each batch, by its index; if it
  /// says so, as it then must on every rank, there is no result and there can be no later one.
  std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                     const std::function<bool(int64_t)>& abandon = {});

  /// See Evaluator::example().
  Example example(int64_t index, double error) {
    return evaluator_->example(learner_.model(), loader_, index, error);
  }

 private:
  Shard shard_of(int64_t batch_size) const;
  std::vector<Interval> micro_batches(int64_t batch_size) const;

  Context& context_;
  const RunConfig& config_;
  data::TrainingDraws draws_;
  Learner learner_;
  data::Loader loader_;
  std::unique_ptr<Evaluator> evaluator_;
  std::deque<int64_t> batch_sizes_;  // Of the steps to come, over all ranks.
};

}  // namespace unet
