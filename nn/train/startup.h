// From a run's options to its first step. Both functions are collective, and only rank 0 reads
// weights or writes.
#pragma once

#include <functional>
#include <memory>

#include "nn/train/checkpoint/run_folder.h"
#include "nn/train/initial_state.h"
#include "nn/train/plan/memory_plan.h"
#include "nn/train/rank_device.h"
#include "nn/train/trainer.h"

namespace unet {

/// Where one rank of a run finds itself.
struct Surroundings {
  dist::ProcessGroup& group;
  DeviceId device;
  int ranks = 1;  ///< A dry run has a group of one, and plans for this many.
  /// The options of that scope and those before it.
  std::function<Settings(const TrainOptions&, Scope)> settings;
  Observer& observer;
};

/// A run whose input is sound, and which is known to fit.
struct CheckedRun {
  const RunConfig config;
  const MemoryPlan plan;
  const bool resumes;
  RunRecord record;  ///< Its state moves on as the run trains.
  RankDevice device;
  InitialState initial;
  std::unique_ptr<RunFolder> folder;  ///< On rank 0, unless it is a dry run.
};

/// Checks the options, the device, the data, and the weights or the checkpoint; joins the ranks;
/// and plans the run. Whatever is wrong with the input is thrown here, before anything is written.
CheckedRun check_run(const TrainOptions& typed, const Surroundings& around);

/// Takes the planned memory, loads the initial state and lets go of its files, and makes the
/// folder. `context` is from the run's device. Both must outlive the result.
std::unique_ptr<Trainer> start_run(CheckedRun& run, Context& context);

}  // namespace unet
