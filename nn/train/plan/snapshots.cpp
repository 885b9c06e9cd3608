#include "nn/train/plan/snapshots.h"

namespace unet {
namespace {

double epoch_flops(const RunConfig& config, const StepCost& cost) {
  return static_cast<double>(cost.step.flops) * static_cast<double>(config.sampler.steps());
}

/// About what the CPU could compute in the time of one save, with a margin.
double flops_of_a_save(const Planner::Machine& machine, const StepCost& cost) {
  constexpr double kFlopsPerByte = 2000;
  constexpr int64_t kBytesLikeSyncs = 4 << 20;  // Each of its files waits for the disk.
  return kFlopsPerByte * machine.device.threads *
         static_cast<double>(snapshot_bytes(cost, 1) + kBytesLikeSyncs);
}

int snapshots_wanted(const RunConfig& config, const Planner::Machine& machine,
                     const StepCost& cost) {
  // The last save is waited for in any case.
  if (config.options.lr_find || (config.epochs() < 2 && config.options.checkpoint_every == 0))
    return 0;
  const bool outruns_disk = machine.backend == Backend::kCuda ||
                            epoch_flops(config, cost) < flops_of_a_save(machine, cost);
  return outruns_disk && config.epochs() > 2 ? 3 : 1;  // One being written, the best, the latest.
}

}  // namespace

int64_t snapshot_bytes(const StepCost& cost, int weight_snapshots) {
  return weight_snapshots == 0 ? 0 : cost.optimizer_bytes + weight_snapshots * cost.weight_bytes;
}

Planner::Trial with_room_to_save(const RunConfig& config, Planner::Machine machine,
                                 const Planner::Trial& chosen) {
  machine.budget -= snapshot_bytes(chosen.cost, snapshots_wanted(config, machine, chosen.cost));
  if (machine.backend != Backend::kCpu || chosen.cost.peak_bytes <= machine.budget) return chosen;
  StrategyRequest uncut = config.options.strategy;
  uncut.micro_batches = chosen.strategy.micro_batches;
  Planner planner(config, machine, uncut);
  const Planner::Trial leaner = planner.choose();
  const double extra = epoch_flops(config, leaner.cost) - epoch_flops(config, chosen.cost);
  return planner.fits(leaner) && extra < flops_of_a_save(machine, chosen.cost) ? leaner : chosen;
}

int snapshots_that_fit(const RunConfig& config, const Planner::Machine& machine,
                       int64_t free_host_bytes, const StepCost& cost) {
  const int64_t room =
      machine.backend == Backend::kCpu ? machine.budget - cost.peak_bytes : free_host_bytes / 2;
  const int wanted = snapshots_wanted(config, machine, cost);
  if (snapshot_bytes(cost, wanted) <= room) return wanted;
  return snapshot_bytes(cost, 1) <= room ? 1 : 0;
}

}  // namespace unet
