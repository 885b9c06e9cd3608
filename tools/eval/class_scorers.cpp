#include <algorithm>
#include <cmath>

#include "core/image/labels.h"
#include "data/image/drawn_mask.h"
#include "data/scan/sizing.h"
#include "tools/eval/scorers.h"
#include "tools/eval/true_objects.h"

namespace unet::tools {
namespace {

/// Counts each pixel of the truth against the predicted pixel under its centre. Where the image has
/// no data, nothing counts.
class PixelCounter {
 public:
  PixelCounter(data::Rows truth, Extent image, int64_t classes, bool multilabel)
      : truth_(std::move(truth)),
        target_(truth_->info().extent),
        height_(image.h),
        matrix_(ConfusionCounts(classes).matrix()),
        decisions_(multilabel ? matrix_.classes : 0) {
    for (int64_t x = 0; x < target_.w; ++x) columns_.push_back(nearest(x, image.w, target_.w));
  }

  void add(const Piece& piece) {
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
  }

  ConfusionCounts counts() const {
    ConfusionCounts all(matrix_.classes);
    all.add(matrix_);
    for (int64_t c = 0; c < std::ssize(decisions_); ++c) all.add(c, decisions_[c]);
    return all;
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

  int64_t predicted_rows_ = 0;
  int64_t y_ = 0;
};

double surprise_at(double probability) {
  constexpr double kMinProbability = 1e-12;
  return -std::log(std::max(probability, kMinProbability));
}

class MaskScorer final : public Receiver {
 public:
  MaskScorer(const data::Item& item, const ModelInfo& model, const MaskReading& reading,
             Extent image, data::Rows truth, std::function<void(double loss, const Findings&)> done)
      : model_(model),
        pixels_(std::move(truth), image, model.outputs(), model.output().is_multilabel()),
        truth_(item, model, reading, image),
        done_(std::move(done)) {}

  void take(const Piece& piece) override {
    if (!piece.labels.empty()) return pixels_.add(piece);
    const int64_t layers = model_.mask_channels();
    for (int64_t y = 0, i = 0; y < piece.extent.h; ++y) {
      for (const Decision truth : truth_.next_row()) {
        const Decision guess = piece.decisions[i++];
        if (truth.state == Decision::kNoData || guess.state == Decision::kNoData) continue;
        findings_.curve.add(guess, truth.is_object() ? truth.label : -1);
        if (!piece.probabilities.empty()) add_loss(piece, (i - 1) / layers, truth);
      }
    }
  }

  void take_objects(const ObjectMap& objects) override {
    findings_.metric_state.confusion = pixels_.counts();
    findings_.objects.resize(model_.classes.size());
    match_objects(truth_.finish(), objects, findings_.objects);
    done_(loss_sum_ / loss_terms_, findings_);
  }

 private:
  void add_loss(const Piece& piece, int64_t pixel, Decision truth) {
    const auto of = [&](int64_t c) -> double {
      return piece.probabilities[c * piece.extent.pixels() + pixel];
    };
    double probability = of(truth.label);
    if (model_.output().is_multilabel() && !truth.is_object()) probability = 1 - probability;
    if (model_.output().has_boundary() && truth.is_object())
      probability += of(model_.outputs() - 1);
    loss_sum_ += surprise_at(probability);
    ++loss_terms_;
  }

  const ModelInfo& model_;
  PixelCounter pixels_;
  TrueObjects truth_;
  std::function<void(double, const Findings&)> done_;
  Findings findings_;
  double loss_sum_ = 0;
  double loss_terms_ = 0;
};

}  // namespace

void score_masks(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                 InferenceJob& job) {
  job.wants_objects = true;
  job.receiver = [&](size_t index, const data::RasterInfo& image, Extent /*seen*/) {
    const data::Item& item = found.items[index];
    data::Rows truth =
        data::open_truth(item, {model.classes, found.reading}, model.output().is_multilabel());
    const Extent made_on = item.drawn ? item.drawn->made_on() : Extent{};
    data::require_same_aspect(image.extent, made_on.pixels() > 0 ? made_on : truth->info().extent,
                              item.mask_path());
    return std::make_unique<MaskScorer>(item, model, found.reading, image.extent, std::move(truth),
                                        [&scored, index](double loss, const Findings& findings) {
                                          scored(index, {.loss = loss}, findings);
                                        });
  };
}

void score_labels(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                  InferenceJob& job) {
  job.wants_probabilities = true;
  job.receiver = [&](size_t index, const data::RasterInfo& /*image*/, Extent /*seen*/) {
    return receiver_of([&, index](const Piece& piece) {
      const int64_t truth = found.items[index].label;
      const auto guess = std::ranges::max_element(piece.logits) - piece.logits.begin();
      Findings findings{{ConfusionCounts(model.outputs())}};
      findings.metric_state.confusion.add(truth, guess);
      scored(index,
             {.loss = surprise_at(piece.probabilities[truth]),
              .labels = {model.classes[truth].name, model.classes[guess].name}},
             findings);
    });
  };
}

}  // namespace unet::tools
