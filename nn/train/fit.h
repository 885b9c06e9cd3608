#pragma once

#include <cstdint>
#include <optional>

#include "dist/process_group.h"
#include "nn/train/checkpoint/run_folder.h"
#include "nn/train/checkpoint/run_record.h"
#include "nn/train/interruption.h"
#include "nn/train/observer.h"
#include "nn/train/trainer.h"

namespace unet {

struct FitOptions {
  const RunFolder* folder = nullptr;  ///< On the rank that writes.
  int weight_snapshots = 0;           ///< See MemoryPlan.
  int64_t checkpoint_steps = 0;       ///< 0: every ten minutes. Each epoch ends with one too.
  std::optional<dist::Deadline> deadline;
  bool profile = false;  ///< Times the first few steps, for the observer.
};

/// Whether a run in this state has no epoch left.
bool is_finished(const RunConfig& config, const RunState& state);

/// Trains from `record.state` on, in the phase that the stepper has begun. The ranks decide
/// everything together: they see the same statuses at the same steps, and the same scores.
///
/// If the loss or the gradients stop being finite, it throws Error with the step, and leaves the
/// files as they were.
std::optional<Interruption> fit(Trainer& trainer, dist::ProcessGroup& group, RunRecord& record,
                                const FitOptions& options, Observer& observer);

}  // namespace unet
