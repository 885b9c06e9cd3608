#pragma once

#include <cstdint>
#include <map>
#include <utility>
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

/// The same without its zeros, as suits thousands of classes.
class ConfusionCounts {
 public:
  /// By the true class and the predicted one.
  using Cells = std::map<std::pair<int64_t, int64_t>, int64_t>;

  ConfusionCounts() = default;
  explicit ConfusionCounts(int64_t classes) : true_(classes), predicted_(classes) {}

  void add(int64_t truth, int64_t predicted, int64_t count = 1);
  void add(const ConfusionMatrix& matrix);

  int64_t classes() const { return std::ssize(true_); }
  const Cells& cells() const { return cells_; }
  int64_t at(int64_t truth, int64_t predicted) const;
  int64_t true_pixels(int64_t c) const { return true_[c]; }
  int64_t predicted_pixels(int64_t c) const { return predicted_[c]; }

  std::vector<int64_t> row(int64_t truth) const;
  ConfusionMatrix matrix() const;

 private:
  Cells cells_;
  std::vector<int64_t> true_, predicted_;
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
