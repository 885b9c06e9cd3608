#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "nn/train/plan/shard.h"
#include "nn/train/run_config.h"
#include "nn/train/train_state.h"

namespace unet {

struct Validation {
  double loss = 0;  ///< As in fastai, the batches' means weighted by their sizes.
  std::vector<double> parts;
  MetricState metric_state;
  /// Of each sample, in the task's own measure: larger is worse, and NaN leaves the sample out.
  std::vector<double> errors;
  /// For masks: whether each sample has anything but the background.
  std::vector<bool> has_objects;
};

/// All that one rank keeps on its device during a run. The plan device runs the very same. The
/// run's TrainingSet makes it.
class Trainer : Immovable {
 public:
  virtual ~Trainer() = default;

  Context& context() const { return context_; }
  const RunConfig& config() const { return config_; }
  virtual TrainState& learner() = 0;
  Stepper& stepper() { return learner().stepper(); }

  /// Begins loading this rank's shards of an epoch's batches, from `first_step` on. A sample's seed
  /// depends on the seed, the epoch and its place there, and so not on the ranks.
  void start_training(std::vector<data::BatchIndices> batches, int64_t epoch = 0,
                      int64_t first_step = 0);
  /// Queues the step on the next of them.
  void train_step(const kernels::StepSettings& settings, const kernels::ControlFlags& flags = {});
  /// For data, since that start.
  virtual double waited_seconds() const = 0;

  /// Is asked before each batch, by its index. If it says so, as it then must on every rank, there
  /// is no result and there can be no later one.
  using Abandon = std::function<bool(int64_t)>;
  /// The result over all ranks, for these batches of validation samples, with rank 0's running
  /// statistics. Waits for the device.
  virtual std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                             const Abandon& abandon) = 0;

  /// Predicts one validation sample again, to be looked at. Where ranks divide the samples it is
  /// collective, and only rank 0 gets the pictures. `error` is the sample's in the Validation.
  virtual Example example(int64_t sample, double error) = 0;

 protected:
  Trainer(Context& context, const RunConfig& config) : context_(context), config_(config) {}

  Shard shard_of(int64_t batch_size) const;
  std::vector<Interval> micro_batches(int64_t batch_size);

  /// A batch on the device. Steps whose batches lie at one `source` can share a graph.
  struct Sent {
    const void* source;
    Stepper::Passes passes;
  };

 private:
  virtual void start_loading(std::vector<data::BatchIndices> batches, int64_t epoch,
                             int64_t first_step) = 0;
  /// The next batch, which has that size over all ranks.
  virtual Sent send(int64_t batch_size) = 0;

  Context& context_;
  const RunConfig& config_;
  std::deque<int64_t> batch_sizes_;  // Of the steps to come, over all ranks.
};

}  // namespace unet
