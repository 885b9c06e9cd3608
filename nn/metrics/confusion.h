#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace unet {

/// Pixels by true class (rows) and predicted class (columns). Ignored pixels are not in it.
struct ConfusionMatrix {
  int64_t classes = 0;
  std::vector<int64_t> counts;

  int64_t at(int64_t truth, int64_t predicted) const { return counts[truth * classes + predicted]; }
  int64_t true_pixels(int64_t c) const;
  int64_t predicted_pixels(int64_t c) const;
};

/// Builds a ConfusionMatrix on the device.
class ConfusionCounter {
 public:
  ConfusionCounter(Context& context, int64_t classes);

  void add(const Tensor& logits, const Tensor& labels);

  /// The sum over all ranks, after which it starts afresh. One collective; waits for the device.
  ConfusionMatrix take();

 private:
  Tensor counts_;
};

}  // namespace unet
