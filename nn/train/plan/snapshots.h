// The host memory that saving in the background takes. See MemoryPlan::weight_snapshots.
#pragma once

#include "nn/train/plan/planner.h"

namespace unet {

int64_t snapshot_bytes(const StepCost& cost, int weight_snapshots);

/// On the CPU, snapshots and the arena share a budget. This is the plan that leaves them room, if
/// its extra work takes less time than waiting for each save would.
Planner::Trial with_room_to_save(const RunConfig& config, Planner::Machine machine,
                                 const Planner::Trial& chosen);

int snapshots_that_fit(const RunConfig& config, const Planner::Machine& machine,
                       int64_t free_host_bytes, const StepCost& cost);

}  // namespace unet
