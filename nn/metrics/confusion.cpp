#include "nn/metrics/confusion.h"

#include "core/op.h"
#include "kernels/argmax.h"
#include "kernels/confusion.h"

namespace unet {

int64_t ConfusionMatrix::true_pixels(int64_t c) const {
  int64_t sum = 0;
  for (int64_t other = 0; other < classes; ++other) sum += at(c, other);
  return sum;
}

int64_t ConfusionMatrix::predicted_pixels(int64_t c) const {
  int64_t sum = 0;
  for (int64_t other = 0; other < classes; ++other) sum += at(other, c);
  return sum;
}

void ConfusionCounts::add(int64_t truth, int64_t predicted, int64_t count) {
  if (count == 0) return;
  true_.at(truth) += count;
  predicted_.at(predicted) += count;
  cells_[{truth, predicted}] += count;
  pixels_ += count;
}

void ConfusionCounts::add(int64_t c, const Decisions& decisions) {
  multilabel_ = true;
  true_.at(c) += decisions.truths;
  predicted_.at(c) += decisions.predictions;
  cells_[{c, c}] += decisions.hits;
  pixels_ += decisions.pixels;
}

void ConfusionCounts::add(const ConfusionMatrix& matrix) {
  for (int64_t i = 0; i < std::ssize(matrix.counts); ++i)
    add(i / matrix.classes, i % matrix.classes, matrix.counts[i]);
}

ConfusionCounts& ConfusionCounts::operator+=(const ConfusionCounts& other) {
  for (const auto& [place, count] : other.cells_) cells_[place] += count;
  for (int64_t c = 0; c < other.classes(); ++c) {
    true_[c] += other.true_[c];
    predicted_[c] += other.predicted_[c];
  }
  pixels_ += other.pixels_;
  multilabel_ = multilabel_ || other.multilabel_;
  return *this;
}

int64_t ConfusionCounts::at(int64_t truth, int64_t predicted) const {
  const auto cell = cells_.find({truth, predicted});
  return cell == cells_.end() ? 0 : cell->second;
}

std::vector<int64_t> ConfusionCounts::row(int64_t truth) const {
  std::vector<int64_t> counts(classes());
  for (auto cell = cells_.lower_bound({truth, 0}); cell != cells_.lower_bound({truth + 1, 0});
       ++cell)
    counts[cell->first.second] = cell->second;
  return counts;
}

ConfusionMatrix ConfusionCounts::matrix() const {
  ConfusionMatrix dense{classes(), std::vector<int64_t>(classes() * classes())};
  for (const auto& [place, count] : cells_)
    dense.counts[place.first * classes() + place.second] = count;
  return dense;
}

ConfusionCounter::ConfusionCounter(Context& context, int64_t classes)
    : counts_(Tensor::zeros(context, Shape::matrix(classes, classes), DType::kI64)) {}

void ConfusionCounter::add(const Tensor& logits, const Tensor& labels) {
  const Op op("confusion", {logits, labels, counts_});
  op.require(logits.channels() == counts_.channels(), "expected {} classes, got {}",
             counts_.channels(), logits.shape());
  op.expect("labels", labels, logits.shape().with_channels(1),
            labels.dtype() == DType::kI64 ? DType::kI64 : DType::kU8);

  const Tensor predictions = op.output(labels.shape(), labels.dtype());
  kernels::argmax(op.stream(), logits.view(), predictions.mutable_view());
  kernels::confusion(op.stream(), predictions.view(), labels.view(), counts_.mutable_view());
}

ConfusionMatrix ConfusionCounter::take() {
  Context& context = counts_.context();
  context.communicator().all_reduce(context.stream(), counts_.mutable_view());
  ConfusionMatrix matrix{counts_.channels(), counts_.read<int64_t>()};
  context.stream().zero(counts_.mutable_view());
  return matrix;
}

}  // namespace unet
