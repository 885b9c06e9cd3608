#include "nn/train/classes/weights.h"

#include <algorithm>
#include <cmath>
#include "core/error.h"

namespace unet {

std::vector<float> choose_class_weights(const std::vector<double>& asked, const ClassList& classes,
                                        const std::vector<int64_t>& pixels) {
  if (!asked.empty()) {
    if (asked.size() != classes.size()) {
      throw InputError("--class-weights has {} weights, but there are {} classes: {}", asked.size(),
                       classes.size(), join_names(classes));
    }
    for (size_t c = 0; c < asked.size(); ++c) {
      if (asked[c] > 0 && pixels[c] > 0) return {asked.begin(), asked.end()};
    }
    throw InputError("--class-weights gives no weight to any class that the training masks have");
  }

  double total = 0;
  double roots = 0;
  double min_count = INFINITY;
  for (const int64_t count : pixels) {
    total += static_cast<double>(count);
    roots += std::sqrt(count);
    if (count > 0) min_count = std::min(min_count, static_cast<double>(count));
  }
  std::vector<float> weights(pixels.size(), 1);
  if (total == 0) return weights;
  // A class that only the validation set has counts as the rarest does.
  std::ranges::transform(pixels, weights.begin(), [&](int64_t count) {
    return total / roots / std::sqrt(std::max(static_cast<double>(count), min_count));
  });
  return weights;
}

std::vector<float> choose_positive_weights(const std::vector<double>& asked,
                                           const ClassList& classes,
                                           const std::vector<int64_t>& pixels, int64_t all) {
  if (!asked.empty()) return choose_class_weights(asked, classes, pixels);
  std::vector<float> weights;
  for (const int64_t count : pixels) {
    const std::vector<float> two =
        choose_class_weights({}, {}, {std::max<int64_t>(all - count, 0), count});
    weights.push_back(two[1] / two[0]);
  }
  return weights;
}

}  // namespace unet
