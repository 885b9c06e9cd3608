#pragma once

#include <optional>
#include <string>
#include "core/device.h"
#include "nn/train/plan/step_cost.h"

namespace unet {

/// Finds the strategy with which a run fits, by trying them on a plan device. It depends on its
/// arguments alone, so ranks that give the same ones take the same plan.
class Planner {
 public:
  struct Machine {
    Backend backend = Backend::kCpu;
    DeviceOptions device;
    int ranks = 1;
    int64_t budget = 0;  ///< For each rank's arena.
  };

  struct Trial {
    MemoryStrategy strategy;
    StepCost cost;  ///< Of the rank that needs most.
  };

  Planner(RunConfig config, const Machine& machine, const StrategyRequest& request);

  /// Without what the network, the loss or the batch rule out.
  MemoryStrategy possible(MemoryStrategy strategy) const;
  StepCost cost_of_rank(const MemoryStrategy& strategy, int rank) const;
  Trial attempt(const MemoryStrategy& strategy);
  bool fits(const Trial& trial) const { return trial.cost.peak_bytes <= machine_.budget; }

  /// The fewest micro-batches that can fit, and then the fewest FLOPs; but the FLOPs come first if
  /// micro-batches change no result. If nothing fits, the smallest that it has found.
  Trial choose();
  /// Which smaller size, smaller batch or larger number of ranks would fit, as part of a sentence.
  std::string advice() const;

 private:
  Trial cheapest(int64_t micro_batches);
  /// What fits comes first, by its FLOPs; and the rest by its peak.
  bool is_better(const Trial& a, const Trial& b) const;
  /// With ever smaller strips, until it fits, or costs `max_flops`, or stops getting smaller.
  Trial narrow_strips(MemoryStrategy strategy, int64_t max_flops);
  /// With all that may be recomputed.
  Trial leanest(int64_t micro_batches);
  int64_t max_micro_batches() const;
  bool can_fit();

  RunConfig config_;
  Machine machine_;
  StrategyRequest request_;
  SetOf<Recomputed> recomputable_;
  bool can_stream_ = false;
};

}  // namespace unet
