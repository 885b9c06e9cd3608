#include <algorithm>

#include "data/image/mask.h"
#include "data/scan/sizing.h"
#include "tools/eval/scorers.h"

namespace unet::tools {
namespace {

/// Counts each pixel of `labels` against the predicted pixel under its centre.
class MaskScorer final : public Receiver {
 public:
  MaskScorer(data::Rows labels, Extent image, Totals& totals)
      : labels_(std::move(labels)),
        target_(labels_->info().extent),
        height_(image.h),
        matrix_(ConfusionCounts(totals.confusion.classes()).matrix()),
        totals_(totals) {
    for (int64_t x = 0; x < target_.w; ++x) columns_.push_back(nearest(x, image.w, target_.w));
  }

  void take(const Piece& piece) override {
    const int64_t top = std::exchange(predicted_rows_, predicted_rows_ + piece.extent.h);
    for (; y_ < target_.h && nearest(y_, height_, target_.h) < predicted_rows_; ++y_) {
      const uint8_t* guesses =
          &piece.labels[(nearest(y_, height_, target_.h) - top) * piece.extent.w];
      const std::byte* truths = labels_->next_row();
      for (int64_t x = 0; x < target_.w; ++x) {
        const auto truth = std::to_integer<int64_t>(truths[x]);
        if (truth < matrix_.classes)
          ++matrix_.counts[truth * matrix_.classes + guesses[columns_[x]]];
      }
    }
    if (predicted_rows_ < height_) return;
    const std::lock_guard lock(totals_.mutex);
    totals_.confusion.add(matrix_);
  }

 private:
  data::Rows labels_;
  Extent target_;
  int64_t height_;
  std::vector<int64_t> columns_;
  ConfusionMatrix matrix_;
  Totals& totals_;
  int64_t predicted_rows_ = 0;
  int64_t y_ = 0;
};

}  // namespace

void score_masks(const ModelInfo& model, const EvalItems& found, Totals& totals,
                 InferenceJob& job) {
  job.receiver = [&, labeller = data::Labeller(model.classes, found.reading)](
                     size_t index, const data::RasterInfo& image, Extent /*seen*/) {
    const std::filesystem::path& mask = found.items[index].target.path;
    data::Rows labels = labeller.labels(data::open_mask(mask), mask);
    data::require_same_aspect(image.extent, labels->info().extent, mask);
    return std::make_unique<MaskScorer>(std::move(labels), image.extent, totals);
  };
}

void score_labels(const EvalItems& found, Totals& totals, InferenceJob& job) {
  job.receiver = [&](size_t index, const data::RasterInfo& /*image*/, Extent /*seen*/) {
    return receiver_of([&totals, truth = found.items[index].label](const Piece& piece) {
      const auto guess = std::ranges::max_element(piece.logits) - piece.logits.begin();
      const std::lock_guard lock(totals.mutex);
      totals.confusion.add(truth, guess);
    });
  };
}

}  // namespace unet::tools
