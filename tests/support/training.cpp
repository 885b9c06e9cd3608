#include "tests/support/training.h"

#include "data/scan/survey.h"
#include "tools/shapes.h"

namespace unet::test {

TinyRun::TinyRun(Extent size, int64_t batch_size) {
  tools::write_shapes(folder_.path(), {.count = 25, .size = {48, 48}});
  const data::DataOptions options{.root = folder_.path(), .size = size};
  const Notice silent = [](const std::string&) {};
  setup_.dataset = data::find_dataset(options, 0, 1, silent);
  data::survey_files(setup_.dataset, options, 1, silent);
  setup_.valid_views = data::validation_requests(setup_.dataset);
  setup_.changes = data::usual_changes(Task::kSegment);
  setup_.sampler = {
      .items = std::ssize(setup_.dataset.train), .batch_size = batch_size, .shuffle = true};
  setup_.model = {"tiny", setup_.dataset.survey.labelling.classes, {size}};
  setup_.phases = make_phases({.kind = ScheduleKind::kFineTune, .epochs = 1});
}

std::unique_ptr<Rank> TinyRun::start(Context& context, int64_t steps) const {
  auto rank = std::make_unique<Rank>(context, setup_);
  load_state(rank->learner().store(), 0);
  data::Sampler sampler = setup_.sampler;
  sampler.fixed_steps = steps;
  rank->start_training(sampler.batches(0));
  return rank;
}

std::vector<kernels::StepStatus> TinyRun::train(Rank& rank, int64_t steps) {
  std::vector<kernels::StepStatus> statuses;
  for (int64_t step = 0; step < steps; ++step) {
    rank.train_step(kSettings);
    const int64_t newer = step + 1 < steps ? Learner::kStatusDelay : 0;
    while (const auto status = rank.learner().take_status(newer)) statuses.push_back(*status);
  }
  return statuses;
}

}  // namespace unet::test
