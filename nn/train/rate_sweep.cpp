#include "nn/train/rate_sweep.h"

#include <algorithm>
#include <cmath>

namespace unet {

Sweep sweep_rates(Rank& rank, const Setup& setup, Observer& observer) {
  constexpr double kMemory = 0.98;
  data::Sampler sampler = setup.sampler;
  sampler.fixed_steps = Sweep::kSteps;
  rank.start_training(sampler.batches(0));

  Sweep sweep;
  double average = 0;
  for (int64_t step = 0; step < Sweep::kSteps; ++step) {
    observer.on_task("trying rates", step, Sweep::kSteps);
    const double rate = Sweep::kFirstRate *
                        std::pow(10, Sweep::kDecades * static_cast<double>(step) / Sweep::kSteps);
    kernels::AdamSettings settings{.rate = {rate, rate, rate}};
    if (!setup.phases.empty()) settings.weight_decay = setup.phases[0].weight_decay;
    rank.train_step(settings);
    average = kMemory * average + (1 - kMemory) * rank.learner().take_status(0).value().loss;
    if (!std::isfinite(average)) break;
    sweep.rates.push_back(rate);
    sweep.losses.push_back(average / (1 - std::pow(kMemory, step + 1)));
    if (sweep.losses.back() > 4 * std::ranges::min(sweep.losses)) break;
  }
  sweep.suggested = find_valley(sweep.losses);
  return sweep;
}

std::optional<size_t> find_valley(std::span<const double> losses) {
  constexpr size_t kFirst = Sweep::kSteps / 10;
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
