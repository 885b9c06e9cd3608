#pragma once

#include <memory>
#include <optional>

#include "nn/train/checkpoint/checkpoint.h"
#include "nn/train/initial_weights.h"
#include "nn/train/run_config.h"
#include "nn/train/train_state.h"

namespace unet {

/// The files that a run's state comes from, open and checked. Only rank 0 has any.
struct InitialState {
  std::unique_ptr<Checkpoint> checkpoint;
  std::optional<InitialWeights> weights;  ///< If there is no checkpoint.
  std::unique_ptr<SafetensorsReader> feature_weights;

  /// Checks what the user has named, as far as that needs no data. The hub's default weights are
  /// known to fit, and are not downloaded until the data is known to be sound.
  static void check_named(const TrainOptions& options, bool resumes, const Notice& note);

  /// A dry run downloads nothing.
  static InitialState open(const RunConfig& config, std::unique_ptr<Checkpoint> checkpoint,
                           const Notice& note, const Notice& warn);

  /// The stepper's phase must have begun.
  void load(TrainState& learner, uint64_t seed) const;
};

}  // namespace unet
