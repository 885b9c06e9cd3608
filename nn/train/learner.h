#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "data/load/staged_batch.h"
#include "nn/losses/loss.h"
#include "nn/models/network.h"
#include "nn/optim/adam.h"
#include "nn/optim/stepper.h"

namespace unet {

/// One rank's shard of a batch, whose images are made a micro-batch at a time.
struct StepInput {
  Tensor labels;  ///< Of all of it.
  std::vector<Interval> micro_batches;
  std::function<data::Batch(Interval images)> make;
  int64_t batch_size = 0;  ///< Over all ranks.

  static StepInput whole(const data::Batch& batch, int64_t batch_size) {
    return {batch.labels,
            {{0, batch.labels.shape().n}},
            [batch](Interval /*images*/) { return batch; },
            batch_size};
  }
};

/// A network, its loss and its optimiser on one rank, as in fastai: it runs the passes of a step.
class Learner : Immovable {
 public:
  struct Options {
    Network::Options network;
    Loss::Options loss;
    StepOptions step;
    Optimizer::Factory optimizer = Adam::make;
  };

  Learner(Context& context, const Options& options, const MemoryStrategy& strategy = {});

  const Network& model() const { return *model_; }
  const ParameterStore& store() const { return store_; }
  const Loss& loss() const { return loss_; }
  Stepper& stepper() { return stepper_; }

  /// Gives every rank rank 0's running statistics, or all its state.
  void broadcast_statistics() const;
  void broadcast_state() const;

  /// The Stepper::Passes for a batch.
  void run_passes(const StepInput& input);
  /// Queues a whole step.
  void step(const StepInput& input, const kernels::StepSettings& settings = {}) {
    stepper_.step(settings, {}, [&] { run_passes(input); });
  }

 private:
  /// Each adds one micro-batch to the gradients and to the loss.
  void add_whole(const data::Batch& batch, const Truth& truth, bool last);
  void add_in_strips(const Streamable& network, const data::Batch& batch, const Truth& truth,
                     bool last);
  void backward(Tape& tape, Tensor output, const Truth& truth, bool last);

  Context& context_;
  std::unique_ptr<Network> model_;
  ParameterStore store_;
  std::unique_ptr<Optimizer> optimizer_;
  Stepper stepper_;
  Loss loss_;
};

}  // namespace unet
