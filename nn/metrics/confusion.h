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
  /// Where classes may overlap, each is a question of its own, and only the diagonal has cells.
  struct Decisions {
    int64_t hits = 0;
    int64_t truths = 0;
    int64_t predictions = 0;
    int64_t pixels = 0;
  };
  void add(int64_t c, const Decisions& decisions);

  ConfusionCounts& operator+=(const ConfusionCounts& other);

  bool is_multilabel() const { return multilabel_; }
  /// All that were counted.
  int64_t pixels() const { return multilabel_ ? pixels_ / classes() : pixels_; }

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
  int64_t pixels_ = 0;  // Once for each class, where they may overlap.
  bool multilabel_ = false;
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
