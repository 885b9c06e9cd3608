#include "nn/train/examples.h"

#include <algorithm>
#include <cmath>

namespace unet {

ValidationReport ExampleMaker::report(Validation validation, int64_t epoch, bool last) {
  constexpr int64_t kMaxExamples = 4;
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
  const auto example = [&](int64_t place) {
    return trainer_.example(ranked[place].second, ranked[place].first);
  };
  latest_ = {.confusion = std::move(latest_.confusion), .epoch_of_examples = epoch};
  for (int64_t i = 0, end = std::ssize(ranked) - 1; i < kMaxExamples && i <= end - i; ++i) {
    latest_.worst.push_back(example(end - i));
    if (i < end - i) latest_.best.push_back(example(i));
  }
  return latest_;
}

}  // namespace unet
