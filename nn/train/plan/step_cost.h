#pragma once

#include <cstdint>

#include "core/device.h"
#include "nn/train/run_config.h"

namespace unet {

struct StepCost {
  int64_t peak_bytes = 0;  ///< The arena that every step and every validation of the run fits in.
  Work step;               ///< Of one unfrozen step on a full batch.
  int64_t weight_bytes = 0;
  int64_t optimizer_bytes = 0;
};

/// Runs each kind of step that the run will take on a plan device. `context` is that device's.
StepCost measure_run(const RunConfig& config, const MemoryStrategy& strategy, Context& context);

}  // namespace unet
