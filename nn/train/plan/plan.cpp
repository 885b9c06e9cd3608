#include "nn/train/plan/plan.h"

#include <vector>

#include "nn/train/rank.h"

namespace unet {
namespace {

/// Only the last batch can be shorter than the first.
std::vector<data::BatchIndices> first_and_last(std::vector<data::BatchIndices> batches) {
  if (batches.size() > 2) batches.erase(batches.begin() + 1, batches.end() - 1);
  return batches;
}

}  // namespace

Plan plan_run(const Setup& setup, Context& context) {
  Rank rank(context, setup);
  Device& device = context.device();
  const auto batches = first_and_last(setup.sampler.batches(0));

  // A step leaves the arena as it found it, so one of each kind stands for all.
  const auto run_steps = [&](bool frozen) {
    rank.learner().begin_phase(frozen);
    rank.start_training(batches);
    device.work() = {};
    rank.train_step({});
    const Work work = device.work();
    if (batches.size() > 1) rank.train_step({});
    while (rank.learner().take_status(0)) continue;
    return work;
  };

  Plan plan;
  for (const Phase& phase : setup.phases) run_steps(phase.frozen);
  if (!setup.valid_views.empty()) {
    rank.validate(first_and_last(setup.valid_batches()));
    rank.example(0);
  }
  plan.peak_bytes = device.allocator().peak();
  plan.step = run_steps(false);
  return plan;
}

}  // namespace unet
