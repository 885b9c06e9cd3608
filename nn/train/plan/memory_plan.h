#pragma once

#include <optional>
#include <string>
#include "core/notice.h"
#include "dist/process_group.h"
#include "nn/train/plan/planner.h"

namespace unet {

/// How a run will use its memory, as the ranks have agreed.
struct MemoryPlan {
  MemoryStrategy strategy;
  StepCost cost;  ///< Of the rank that needs most.
  int64_t own_peak_bytes = 0;
  double extra_work = 0;  ///< The share by which the strategy adds to the FLOPs.
  /// Of the weights, on rank 0's host. With any, the optimiser's state has one too; with none,
  /// training waits for each save.
  int weight_snapshots = 0;
  int64_t snapshot_bytes = 0;  ///< Of all those.

  /// Such as "the tail in strips of 64 rows; encoder recomputed". Empty if nothing is saved.
  std::string describe() const;
};

struct MemoryRequest {
  DeviceInfo device;
  DeviceOptions options;  ///< This rank's threads, and --memory-limit.
  int ranks = 1;
  int64_t free_bytes = 0;          ///< 0 if that is not known.
  int64_t communicator_bytes = 0;  ///< Taken already, and not among the free ones.
  int64_t free_host_bytes = 0;
  std::optional<MemoryStrategy> saved;  ///< Of the run that is being resumed.
};

/// Collective. Throws InputError if nothing fits, with what would; but a dry run with no limit
/// only warns, since it may be for another machine.
MemoryPlan plan_memory(const RunConfig& config, const MemoryRequest& request,
                       dist::ProcessGroup& group, const Notice& note, const Notice& warn);

}  // namespace unet
