#include "nn/optim/schedule.h"

#include <cmath>

#include "core/error.h"
#include "nn/optim/lr_schedules.h"

namespace unet {
namespace {

std::vector<Phase> fine_tune(const ScheduleOptions& options) {
  if (options.freeze || (options.lr && options.lr->spread))
    throw InputError("fine-tuning freezes the encoder and spreads the learning rate itself");
  const double lr = options.lr ? options.lr->high : options.default_lr();
  return {{.epochs = options.freeze_epochs,
           .frozen = true,
           .peak = LearningRate{.high = lr, .spread = true}.by_group(),
           .cycle = Phase::Cycle{0.99, 25},
           .weight_decay = options.weight_decay},
          {.epochs = options.epochs,
           .peak = LearningRate{.high = lr / 2, .low = lr / 200, .spread = true}.by_group(),
           .cycle = Phase::Cycle{options.pct_start.value_or(options.default_pct_start()), 5},
           .weight_decay = options.weight_decay}};
}

Phase single_phase(const ScheduleOptions& options) {
  Phase phase{.epochs = options.epochs,
              .frozen = options.freeze,
              .peak = options.lr.value_or(LearningRate{options.default_lr()}).by_group(),
              .weight_decay = options.weight_decay,
              .poly = options.kind == ScheduleKind::kPoly};
  if (options.kind == ScheduleKind::kOneCycle)
    phase.cycle = {options.pct_start.value_or(options.default_pct_start()), 25};
  return phase;
}

}  // namespace

GroupLrs LearningRate::by_group() const {
  if (!spread) return {high, high, high};
  if (!low) return {high / 10, high / 10, high};
  return {*low, std::sqrt(*low * high), high};
}

kernels::StepSettings Phase::at(int64_t step, int64_t steps) const {
  std::vector<double> lr(peak.begin(), peak.end());
  if (poly) {
    const int64_t epoch = step / (steps / epochs);
    const double left = 1 - static_cast<double>(epoch) / static_cast<double>(epochs);
    for (double& rate : lr) rate *= std::pow(left, 0.9);
  }
  if (!cycle) return Constant{.lr = lr, .weight_decay = weight_decay}.at(step, steps);
  return OneCycle{
      .lr = lr, .pct_start = cycle->warm_up, .div = cycle->divisor, .weight_decay = weight_decay}
      .at(step, steps);
}

std::vector<Phase> make_phases(const ScheduleOptions& options) {
  std::vector<Phase> phases = options.kind == ScheduleKind::kFineTune
                                  ? fine_tune(options)
                                  : std::vector{single_phase(options)};
  std::erase_if(phases, [](const Phase& phase) { return phase.epochs == 0; });
  return phases;
}

}  // namespace unet
