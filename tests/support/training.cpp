#include "tests/support/training.h"

#include "data/scan/scanner.h"
#include "nn/weights/state.h"
#include "tools/shapes.h"

namespace unet::test {

TinyRun::TinyRun(Extent size, int64_t batch_size,
                 const std::function<void(TrainOptions&)>& adjust) {
  tools::write_shapes(folder_.path(), {.count = 25, .size = {48, 48}});
  TrainOptions options{.data = {.root = folder_.path(), .size = size},
                       .seed = 0,
                       .batch_size = batch_size,
                       .architecture = "tiny",
                       .schedule_kind = ScheduleKind::kFineTune,
                       .schedule = {.epochs = 1},
                       .precision = Precision::kFp32};
  if (adjust) adjust(options);
  options = with_defaults(options, 1);
  const Notice silent = [](const std::string&) {};
  data::Dataset dataset = data::find_dataset(options.data, 0, 1, silent);
  data::scan_files(dataset, options.data, 1, silent);
  config_ = resolve(options, std::move(dataset), 1, silent);
}

std::unique_ptr<ImageTrainer> TinyRun::start(Context& context, int64_t steps,
                                             const MemoryStrategy& strategy) const {
  const auto& images = static_cast<const ImageSet&>(*config_.data);  // As the constructor made it.
  auto trainer = std::make_unique<ImageTrainer>(context, config_, images, strategy);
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
    const int64_t newer = step + 1 < steps ? Stepper::kStatusDelay : 0;
    while (const auto status = trainer.stepper().take_status(newer)) statuses.push_back(*status);
  }
  return statuses;
}

}  // namespace unet::test
