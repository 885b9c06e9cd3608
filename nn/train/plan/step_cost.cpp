#include "nn/train/plan/step_cost.h"

#include <vector>

#include "nn/train/checkpoint/snapshot.h"
#include "nn/train/trainer.h"

namespace unet {
namespace {

/// Only the last batch can be shorter than the first.
std::vector<data::BatchIndices> first_and_last(std::vector<data::BatchIndices> batches) {
  if (batches.size() > 2) batches.erase(batches.begin() + 1, batches.end() - 1);
  return batches;
}

}  // namespace

StepCost measure_run(const RunConfig& config, const MemoryStrategy& strategy, Context& context) {
  const std::unique_ptr<Trainer> made = config.data->trainer(context, config, strategy);
  Trainer& trainer = *made;
  Device& device = context.device();
  const auto batches = first_and_last(config.sampler.batches(0));

  // A step leaves the arena as it found it, so one of each kind stands for all.
  const auto run_steps = [&](bool frozen) {
    trainer.stepper().begin_phase(frozen);
    trainer.start_training(batches);
    device.work() = {};
    trainer.train_step({});
    const Work work = device.work();
    if (batches.size() > 1) trainer.train_step({});
    while (trainer.stepper().take_status(0)) continue;
    return work;
  };

  StepCost cost{.weight_bytes = Snapshot::bytes_of(weight_tensors(trainer.stepper())),
                .optimizer_bytes = Snapshot::bytes_of(optimizer_tensors(trainer.stepper()))};
  for (const Phase& phase : config.phases) run_steps(phase.frozen);
  if (config.valid_samples > 0) {
    trainer.validate(first_and_last(config.valid_batches()), {});
    trainer.example(0, 1);
  }
  cost.peak_bytes = device.allocator().peak();
  cost.step = run_steps(false);
  return cost;
}

}  // namespace unet
