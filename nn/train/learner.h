#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include <functional>
#include <map>
#include <memory>
#include "core/graph.h"
#include "core/pinned_buffer.h"
#include "core/tape.h"
#include "data/load/loader.h"
#include "kernels/adam.h"
#include "kernels/step_status.h"
#include "nn/losses/loss.h"
#include "nn/models/network.h"
#include "nn/models/unet/unet.h"
#include "nn/optim/adam.h"
#include "nn/optim/buckets.h"

namespace unet {

/// One rank's share of a batch, whose images are made a micro-batch at a time.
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

/// A network with its optimiser on one rank: the training step.
///
/// A step asks the driver for no memory and does not wait for the device. What changes from step to
/// step goes up in one small copy, the device skips a bad update by itself, and the host reads what
/// happened kStatusDelay steps later, when it has long been done.
class Learner : Immovable {
 public:
  static constexpr int64_t kStatusDelay = 2;

  Learner(Context& context, const Network::Options& network, const Loss::Options& loss = {},
          double max_grad_norm = 0, const MemoryStrategy& strategy = {});

  const Network& model() const { return *model_; }
  const ParameterStore& store() const { return store_; }
  const Adam& optimizer() const { return adam_; }
  const Loss& loss() const { return loss_; }

  /// Freezes or unfreezes the encoder, and restarts the optimiser.
  void begin_phase(bool frozen);

  /// Gives every rank rank 0's running statistics, or all its state.
  void share_statistics() const;
  void share_state() const;

  /// Queues a step.
  void step(const StepInput& input, const kernels::AdamSettings& settings,
            const kernels::ControlFlags& flags);

  /// The same, for steps whose input lies at `source` and which differ in nothing but what is
  /// stored there. On a GPU the first runs as usual, the next from each source is captured, with
  /// the work of `input`, and from then on a step's whole compute is one launch.
  void replay_step(const void* source, const std::function<StepInput()>& input,
                   const kernels::AdamSettings& settings, const kernels::ControlFlags& flags);
  /// Must come between such steps if anything else about them, or the arena, changes.
  void forget_steps();

  /// The oldest unread status, if at least `newer` steps have been queued after it. It must be read
  /// before kStatusDelay + 1 more are.
  std::optional<kernels::StepStatus> take_status(int64_t newer = kStatusDelay);

 private:
  struct Controls {
    kernels::AdamSettings settings;
    kernels::ControlFlags flags;
  };

  /// What passes between host and device for one step in flight.
  struct Mailbox {
    explicit Mailbox(Device& device)
        : controls(device.driver(), sizeof(Controls)),
          status(device.driver(), sizeof(kernels::StepStatus)),
          done(device) {}

    PinnedBuffer controls;
    PinnedBuffer status;
    Event done;
  };

  Mailbox& mailbox(int64_t step) { return mailboxes_[step % std::ssize(mailboxes_)]; }
  void make_buckets();
  /// Around `compute`, what passes between host and device.
  void queue_step(const kernels::AdamSettings& settings, const kernels::ControlFlags& flags,
                  const std::function<void()>& compute);
  void update(const StepInput& input);
  void compute_gradients(const StepInput& input);
  /// Each adds one micro-batch to the gradients and to the loss.
  void add_whole(const data::Batch& batch, const Truth& truth, bool last);
  void add_in_strips(const UNet& network, const data::Batch& batch, const Truth& truth, bool last);
  void backward(Tape& tape, Tensor output, const Truth& truth, bool last);

  Context& context_;
  std::unique_ptr<Network> model_;
  ParameterStore store_;
  Adam adam_;
  Loss loss_;
  std::optional<GradientBuckets> buckets_;
  Tensor controls_;
  Tensor status_;
  Tensor loss_sum_;
  GradMode loss_mode_ = GradMode::kOverwrite;
  std::deque<Mailbox> mailboxes_;
  int64_t queued_ = 0;
  int64_t read_ = 0;
  bool warm_ = false;
  std::map<const void*, Graph> graphs_;
};

}  // namespace unet
