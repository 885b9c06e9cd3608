#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/error.h"
#include "core/graph.h"
#include "core/pinned_buffer.h"
#include "core/tape.h"
#include "kernels/step_status.h"
#include "nn/optim/buckets.h"
#include "nn/optim/optimizer.h"

namespace unet {

struct StepOptions {
  double max_grad_norm = 0;  ///< Gradients with a larger norm are scaled down to it. 0: none are.
  bool cuda_graphs = true;   ///< Whether replay_step() may capture.
  bool compress_gradients = false;  ///< The ranks sum them in bf16.
};

/// A step could not be captured as a graph. It may still run without one.
class CaptureFailed : public Error {
 public:
  using Error::Error;
};

/// The training step of any model on one rank: all that surrounds its forward passes. It scales the
/// loss in fp16, sums the gradients over the ranks, clips them, and calls the optimiser.
///
/// A step asks the driver for no memory and does not wait for the device. What changes from step to
/// step goes up in one small copy, the device skips a bad update by itself, and the host reads what
/// happened kStatusDelay steps later, when it has long been done.
class Stepper : Immovable {
 public:
  static constexpr int64_t kStatusDelay = 2;

  /// Runs forward passes, and gives each one's loss to backward().
  using Passes = std::function<void()>;

  /// Runs one forward pass, and returns this rank's share of the batch's loss: fp32 [1].
  using Forward = std::function<Tensor()>;

  Stepper(ParameterStore& store, const Optimizer& optimizer, const StepOptions& options = {});

  /// Freezes the groups of parameters before this one, unfreezes the others, and restarts the
  /// optimiser. Waits for the device.
  void freeze_to(int group);
  /// The same for an image network's encoder.
  void begin_phase(bool frozen) { freeze_to(frozen ? Parameter::kDecoderGroup : 0); }

  // A loop of one's own needs only the next four.

  /// Queues a step: `forward` in training mode, the backward pass, and the update. Throws Diverged
  /// if an earlier step has.
  void step(const kernels::StepSettings& settings, const Forward& forward);
  /// The same for a run of steps that differ in nothing but the values in their tensors. On a GPU,
  /// only the first two call `forward`, and the others are one launch of a CUDA graph. The run ends
  /// with the next step(), take_losses() or freeze_to().
  void replay(const kernels::StepSettings& settings, const Forward& forward);
  /// Within `forward`: a term that is minimised with the loss, but not reported in it.
  void add_penalty(const Tensor& penalty) const { seed(penalty); }
  /// The whole batch's loss in each step since the last call. Waits for the device.
  std::vector<double> take_losses();

  /// Queues a step of any number of passes, whose status the caller must take.
  void step(const kernels::StepSettings& settings, const kernels::ControlFlags& flags,
            const Passes& passes);

  /// The same, for steps whose input lies at `source` and which differ in nothing but what is
  /// stored there. On a GPU the first runs as usual, the next from each source is captured, and
  /// from then on a step's whole compute is one launch.
  void replay_step(const void* source, const kernels::StepSettings& settings,
                   const kernels::ControlFlags& flags, const Passes& passes);
  /// Must come between such steps if anything else about them, or the arena, changes.
  void drop_graphs();

  /// Within a step: adds `loss` (fp32 [1]) to the step's, and its gradients to the parameters'.
  /// A loss that tracks no gradient must have seeded the tape itself, with loss_scale(). Gradients
  /// go out to the other ranks only during the step's `last` pass.
  void backward(Tape& tape, const Tensor& loss, bool last = true);

  /// The oldest unread status, if at least `newer` steps have been queued after it. It must be read
  /// before kStatusDelay + 1 more are.
  std::optional<kernels::StepStatus> take_status(int64_t newer = kStatusDelay);

  /// Gives every rank rank 0's parameters, statistics, optimiser and loss scale.
  void broadcast_state() const;

  const ParameterStore& store() const { return store_; }
  const Optimizer& optimizer() const { return optimizer_; }
  /// fp32 [1]; always 1 unless the precision is fp16.
  const Tensor& loss_scale() const { return loss_scale_; }
  /// As Optimizer::state(). It means nothing in another precision.
  std::vector<NamedTensor> scaler_state() const {
    return {{"loss_scale", loss_scale_}, {"clean_steps", clean_steps_}};
  }

 private:
  struct Controls {
    kernels::StepSettings settings;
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

  bool scales_loss() const { return context_.precision() == Precision::kFp16; }
  Mailbox& mailbox(int64_t step) { return mailboxes_[step % std::ssize(mailboxes_)]; }
  void restart();
  void seed(const Tensor& loss) const;
  void run_pass(const Forward& forward);
  void collect_losses(int64_t newer);
  /// Around `work`, what passes between host and device.
  void queue(const Controls& controls, const std::function<void()>& work);
  void compute(const Passes& passes);
  void agree_on_status() const;
  void update() const;

  Context& context_;
  ParameterStore& store_;
  const Optimizer& optimizer_;
  StepOptions options_;
  std::optional<GradientBuckets> buckets_;
  Tensor compressed_;
  Tensor loss_scale_, clean_steps_, tags_, controls_, status_, loss_sum_;
  GradMode loss_mode_ = GradMode::kOverwrite;
  std::deque<Mailbox> mailboxes_;
  int64_t queued_ = 0;
  int64_t read_ = 0;
  std::vector<double> losses_;
  bool warm_ = false;
  std::map<const void*, Graph> graphs_;
};

}  // namespace unet
