#include "tests/support/training.h"

#include "data/scan/scan.h"
#include "tools/shapes.h"

namespace unet::test {

TinyRun::TinyRun(Extent size, int64_t batch_size) {
  tools::write_shapes(folder_.path(), {.count = 25, .size = {48, 48}});
  const data::DataOptions options{.root = folder_.path(), .size = size};
  const Notice silent = [](const std::string&) {};
  config_.dataset = data::find_dataset(options, 0, 1, silent);
  data::scan_files(config_.dataset, options, 1, silent);
  config_.valid_views = data::validation_requests(config_.dataset);
  config_.augmentations = data::default_augmentations(Task::kSegment);
  config_.sampler = {
      .items = std::ssize(config_.dataset.train), .batch_size = batch_size, .shuffle = true};
  config_.model = {"tiny", config_.dataset.stats.labelling.classes, {size}};
  config_.phases = make_phases({.kind = ScheduleKind::kFineTune, .epochs = 1});
}

std::unique_ptr<Trainer> TinyRun::start(Context& context, int64_t steps) const {
  auto trainer = std::make_unique<Trainer>(context, config_);
  load_state(trainer->learner().store(), 0);
  data::Sampler sampler = config_.sampler;
  sampler.fixed_steps = steps;
  trainer->start_training(sampler.batches(0));
  return trainer;
}

std::vector<kernels::StepStatus> TinyRun::train(Trainer& trainer, int64_t steps) {
  std::vector<kernels::StepStatus> statuses;
  for (int64_t step = 0; step < steps; ++step) {
    trainer.train_step(kSettings);
    const int64_t newer = step + 1 < steps ? Learner::kStatusDelay : 0;
    while (const auto status = trainer.learner().take_status(newer)) statuses.push_back(*status);
  }
  return statuses;
}

}  // namespace unet::test
