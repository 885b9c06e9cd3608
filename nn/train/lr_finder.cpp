#include "nn/train/lr_finder.h"

#include <algorithm>
#include <cmath>

namespace unet {

LrFindResult find_lr(Trainer& trainer, Observer& observer) {
  constexpr double kMemory = 0.98;
  const RunConfig& config = trainer.config();
  data::Sampler sampler = config.sampler;
  sampler.fixed_steps = LrFindResult::kSteps;
  trainer.start_training(sampler.batches(0));

  LrFindResult sweep;
  double average = 0;
  for (int64_t step = 0; step < LrFindResult::kSteps; ++step) {
    observer.on_activity("trying rates", step, LrFindResult::kSteps);
    const double lr =
        LrFindResult::kFirstLr *
        std::pow(10, LrFindResult::kDecades * static_cast<double>(step) / LrFindResult::kSteps);
    kernels::StepSettings settings{.lr = {lr, lr, lr}};
    if (!config.phases.empty()) settings.weight_decay = config.phases[0].weight_decay;
    trainer.train_step(settings);
    average = kMemory * average + (1 - kMemory) * trainer.stepper().take_status(0).value().loss;
    if (!std::isfinite(average)) break;
    sweep.rates.push_back(lr);
    sweep.losses.push_back(average / (1 - std::pow(kMemory, step + 1)));
    if (sweep.losses.back() > 4 * std::ranges::min(sweep.losses)) break;
  }
  sweep.suggested = find_valley(sweep.losses);
  return sweep;
}

std::optional<size_t> find_valley(std::span<const double> losses) {
  constexpr size_t kFirst = LrFindResult::kSteps / 10;
  constexpr size_t kLast = 5;
  // For each loss, the most that fall one after another and end with it.
  std::vector<size_t> fall(losses.size(), 1);
  size_t end = kFirst;
  for (size_t i = kFirst + 1; i + kLast < losses.size(); ++i) {
    for (size_t j = kFirst; j < i; ++j) {
      if (losses[i] < losses[j]) fall[i] = std::max(fall[i], fall[j] + 1);
    }
    if (fall[i] > fall[end]) end = i;
  }
  if (end == kFirst) return std::nullopt;
  return end - fall[end] + fall[end] / 3 + fall[end] / 6;
}

}  // namespace unet
