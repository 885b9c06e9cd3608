#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "data/load/staged_batch.h"
#include "nn/losses/loss.h"
#include "nn/optim/adam.h"
#include "nn/train/train_state.h"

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

/// An image network, its loss and its optimiser on one rank, as in fastai: it runs the passes of a
/// step.
class Learner final : public TrainState {
 public:
  struct Options {
    Network::Options network;
    Loss::Options loss;
    StepOptions step;
    Optimizer::Factory optimizer = Adam::make;
  };

  Learner(Context& context, const Options& options, const MemoryStrategy& strategy = {});

  const Loss& loss() const { return loss_; }
  const ParameterStore* feature_store() const override { return loss_.feature_store(); }

  /// The Stepper::Passes for a batch.
  void run_passes(const StepInput& input);
  /// Queues a whole step.
  void step(const StepInput& input, const kernels::StepSettings& settings = {}) {
    stepper().step(settings, {}, [&] { run_passes(input); });
  }

 private:
  /// Each adds one micro-batch to the gradients and to the loss.
  void add_whole(const data::Batch& batch, const Truth& truth, bool last);
  void add_in_strips(const Streamable& network, const data::Batch& batch, const Truth& truth,
                     bool last);
  void backward(Tape& tape, Tensor output, const Truth& truth, bool last);

  Loss loss_;
};

}  // namespace unet
