#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "core/context.h"
#include "nn/models/memory_strategy.h"
#include "nn/train/checkpoint/identity.h"
#include "nn/train/monitor.h"

namespace unet {

/// Where a run stands. Data order and rates are functions of it, so it is all that they need.
struct RunState {
  int64_t phase = 0;
  int64_t phase_epochs = 0;  ///< Finished in that phase.

  /// The epoch under way. All its steps may be done, with its validation still to come.
  struct Epoch {
    int64_t steps = 0;
    double loss_sum = 0;  ///< Weighted by images.
    double images = 0;
    double seconds = 0;
  } epoch;

  Monitor::State monitor;
  std::vector<EpochResult> history;

  int64_t epochs_done() const { return std::ssize(history); }
};

/// All that a checkpoint holds besides tensors.
struct RunRecord {
  Settings settings;  ///< Those that decide the result, with their defaults resolved.
  DataListing data;
  std::string initial_weights;  ///< Their fingerprint.
  int64_t epochs = 0;           ///< `--epochs`, which may grow.
  int ranks = 1;
  bool sync_batch_norm = false;
  Precision precision = Precision::kFp32;
  MemoryStrategy strategy;
  RunState state;
  /// It began in checkpoint format 1, whose runs had no augmentation and did not read valid.txt.
  bool legacy_format = false;
};

void to_json(nlohmann::json& j, const RunState& state);
void to_json(nlohmann::json& j, const RunRecord& record);
/// Throws a std::exception if it is not one.
void from_json(const nlohmann::json& j, RunRecord& record);

}  // namespace unet
