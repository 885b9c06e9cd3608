#include "nn/train/examples.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace unet {

ValidationReport ExampleMaker::report(Validation validation, int64_t epoch, bool last) {
  constexpr int64_t kMaxExamples = 4;
  constexpr size_t kMaxRanked = 20;
  constexpr int64_t kImagesBetween = 128;  // Eight forward passes are then 2% of the training.
  latest_.confusion = std::move(validation.metric_state.confusion);
  const data::Sampler& sampler = trainer_.config().sampler;
  const int64_t images = (epoch - latest_.epoch_of_examples) * sampler.steps() * sampler.batch_size;
  if (!last && latest_.epoch_of_examples > 0 && images < kImagesBetween) return latest_;

  std::vector<std::pair<double, int64_t>> ranked;
  for (int64_t index = 0; index < std::ssize(validation.errors); ++index) {
    if (!std::isnan(validation.errors[index])) ranked.emplace_back(validation.errors[index], index);
  }
  std::ranges::sort(ranked);
  latest_ = {.confusion = std::move(latest_.confusion), .epoch_of_examples = epoch};

  // Each image shows once among the worst, by its worst tile.
  const RunConfig& config = trainer_.config();
  const int64_t worst = std::min(kMaxExamples, ceil_div(std::ssize(ranked), 2));
  std::set<int64_t> items;
  std::set<int64_t> shown;
  for (auto one = ranked.rbegin(); one != ranked.rend() && items.size() < kMaxRanked; ++one) {
    const auto [error, which] = *one;
    if (!items.insert(config.data->item_of(which)).second) continue;
    latest_.ranking.emplace_back(config.data->name_of_sample(config, which), error);
    if (std::ssize(shown) == worst) continue;
    shown.insert(which);
    latest_.worst.push_back(trainer_.example(which, error));
  }

  std::erase_if(ranked, [&](const auto& one) { return shown.contains(one.second); });
  // An image with nothing in it is easy, and shows nothing.
  const auto is_empty = [&](const auto& one) {
    return !validation.has_objects.empty() && !validation.has_objects[one.second];
  };
  if (!std::ranges::all_of(ranked, is_empty)) std::erase_if(ranked, is_empty);
  ranked.resize(std::min<size_t>(ranked.size(), kMaxExamples));
  for (const auto& [error, which] : ranked) latest_.best.push_back(trainer_.example(which, error));
  return latest_;
}

}  // namespace unet
