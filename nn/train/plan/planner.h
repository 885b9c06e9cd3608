#pragma once

#include <optional>
#include <string>
#include "core/device.h"
#include "nn/train/plan/plan.h"

namespace unet {

/// What the user has settled. The planner chooses the rest.
struct SavingsRequest {
  std::optional<int64_t> strip_rows;
  std::optional<SetOf<Recomputed>> recomputed;
  std::optional<int64_t> micro_batches;

  Savings applied_to(Savings savings) const {
    return {strip_rows.value_or(savings.strip_rows), recomputed.value_or(savings.recomputed),
            micro_batches.value_or(savings.micro_batches)};
  }
};

/// Finds the savings with which a run fits, by trying them on a plan device. It depends on its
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
    Savings savings;
    Plan plan;  ///< Of the rank that needs most.
  };

  Planner(Setup setup, const Machine& machine, const SavingsRequest& request);

  /// Without what the network, the loss or the batch rule out.
  Savings possible(Savings savings) const;
  Plan plan_of_rank(const Savings& savings, int rank);
  Trial attempt(const Savings& savings);
  bool fits(const Trial& trial) const { return trial.plan.peak_bytes <= machine_.budget; }

  /// The fewest micro-batches that can fit, and then the fewest FLOPs. If nothing fits, the
  /// smallest that it has found.
  Trial choose();
  /// Which smaller size, smaller batch or larger number of ranks would fit, as part of a sentence.
  std::string advice() const;

 private:
  Trial cheapest(int64_t micro_batches);
  /// What fits comes first, by its FLOPs; and the rest by its peak.
  bool is_better(const Trial& a, const Trial& b) const;
  /// With ever smaller strips, until it fits, or costs `most_flops`, or stops getting smaller.
  Trial narrow_strips(Savings savings, int64_t most_flops);
  /// With all that may be recomputed.
  Trial leanest(int64_t micro_batches);
  int64_t most_micro_batches() const;
  bool can_fit();

  Setup setup_;
  Machine machine_;
  SavingsRequest request_;
};

}  // namespace unet
