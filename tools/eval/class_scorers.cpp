#include <algorithm>

#include "core/image/labels.h"
#include "data/image/drawn_mask.h"
#include "data/scan/sizing.h"
#include "tools/eval/scorers.h"

namespace unet::tools {
namespace {

/// Counts each pixel of the truth against the predicted pixel under its centre. Where the image has
/// no data, nothing counts.
class MaskScorer final : public Receiver {
 public:
  MaskScorer(data::Rows truth, Extent image, bool multilabel, Totals& totals)
      : truth_(std::move(truth)),
        target_(truth_->info().extent),
        height_(image.h),
        matrix_(ConfusionCounts(totals.confusion.classes()).matrix()),
        decisions_(multilabel ? matrix_.classes : 0),
        totals_(totals) {
    for (int64_t x = 0; x < target_.w; ++x) columns_.push_back(nearest(x, image.w, target_.w));
  }

  void take(const Piece& piece) override {
    const int64_t top = std::exchange(predicted_rows_, predicted_rows_ + piece.extent.h);
    const int64_t pitch = truth_->info().bands;
    for (; y_ < target_.h && nearest(y_, height_, target_.h) < predicted_rows_; ++y_) {
      const int64_t start = (nearest(y_, height_, target_.h) - top) * piece.extent.w;
      const auto* truths = reinterpret_cast<const uint8_t*>(truth_->next_row());
      for (int64_t x = 0; x < target_.w; ++x) {
        const int64_t pixel = start + columns_[x];
        if (truths[x * pitch] == kIgnoredLabel ||
            (!piece.no_data.empty() && piece.no_data[pixel] != 0))
          continue;
        if (decisions_.empty()) {
          ++matrix_.counts[truths[x] * matrix_.classes + piece.labels[pixel]];
        } else {
          count_decisions(truths + x * pitch + 1, &piece.labels[pixel * matrix_.classes]);
        }
      }
    }
    if (predicted_rows_ < height_) return;
    const std::lock_guard lock(totals_.mutex);
    totals_.confusion.add(matrix_);
    for (int64_t c = 0; c < std::ssize(decisions_); ++c) totals_.confusion.add(c, decisions_[c]);
  }

 private:
  void count_decisions(const uint8_t* bits, const uint8_t* masks) {
    for (int64_t c = 0; ConfusionCounts::Decisions & counts : decisions_) {
      const int truth = bits[c / kPackSize] >> c % kPackSize & 1;
      const int guess = masks[c++] & 1;
      counts = {counts.hits + (truth & guess), counts.truths + truth, counts.predictions + guess,
                counts.pixels + 1};
    }
  }

  data::Rows truth_;
  Extent target_;
  int64_t height_;
  std::vector<int64_t> columns_;
  ConfusionMatrix matrix_;
  std::vector<ConfusionCounts::Decisions> decisions_;  // If classes overlap.
  Totals& totals_;
  int64_t predicted_rows_ = 0;
  int64_t y_ = 0;
};

}  // namespace

void score_masks(const ModelInfo& model, const EvalItems& found, Totals& totals,
                 InferenceJob& job) {
  job.receiver = [&](size_t index, const data::RasterInfo& image, Extent /*seen*/) {
    const data::Item& item = found.items[index];
    const bool multilabel = model.output().is_multilabel();
    data::Rows truth = data::open_truth(item, {model.classes, found.reading}, multilabel);
    const Extent made_on = item.drawn ? item.drawn->made_on() : Extent{};
    data::require_same_aspect(image.extent, made_on.pixels() > 0 ? made_on : truth->info().extent,
                              item.mask_path());
    return std::make_unique<MaskScorer>(std::move(truth), image.extent, multilabel, totals);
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
