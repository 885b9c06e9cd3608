#include "tools/eval/scorers.h"

#include <algorithm>
#include <utility>

#include "kernels/image_quality.h"
#include "tools/predict/restored.h"

namespace unet::tools {
namespace {

class MaskScorer final : public Receiver {
 public:
  MaskScorer(data::Rows labels, Extent image, int64_t classes,
             std::function<void(const ConfusionMatrix&)> keep)
      : labels_(std::move(labels)),
        target_(labels_->info().extent),
        height_(image.h),
        matrix_{classes, std::vector<int64_t>(classes * classes)},
        keep_(std::move(keep)) {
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
    if (predicted_rows_ == height_) keep_(matrix_);
  }

 private:
  data::Rows labels_;
  Extent target_;
  int64_t height_;
  std::vector<int64_t> columns_;
  ConfusionMatrix matrix_;
  std::function<void(const ConfusionMatrix&)> keep_;
  int64_t predicted_rows_ = 0;
  int64_t y_ = 0;
};

/// Runs the kernel that training's validation does, on a strip of rows at a time.
class ImageScorer final : public Receiver {
 public:
  ImageScorer(data::Rows target, const Normalization& normalization, bool wide,
              std::function<void(const ImageQuality&)> keep)
      : target_(std::move(target)),
        normalization_(normalization),
        wide_(wide),
        keep_(std::move(keep)) {}

  void take(const Piece& piece) override {
    constexpr int64_t kReach = kernels::kSsimWindow / 2;
    const data::Raster restored = restored_levels(piece, normalization_, wide_);
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      append(restored.info, restored.row(y), strips_[0]);
      append(target_->info(), target_->next_row(), strips_[1]);
    }
    end_ += piece.extent.h;
    const bool last = end_ == target_->info().extent.h;
    const int64_t ready = last ? end_ : std::max(end_ - kReach, scored_);

    const Shape shape{1, end_ - top_, piece.extent.w, normalization_.bands()};
    const std::array images{Tensor::empty(context_, shape, DType::kF32),
                            Tensor::empty(context_, shape, DType::kF32)};
    for (size_t i = 0; i < images.size(); ++i) images[i].write(strips_[i]);
    const Tensor sums = Tensor::empty(context_, kernels::image_quality_shape(shape.c), DType::kF64);
    kernels::image_quality(context_.stream(), images[0].view(), images[1].view(),
                           {scored_ - top_, 0, ready - scored_, shape.w}, sums.mutable_view());
    total_ += ImageQuality::of(sums.read<double>());
    if (last) return keep_(total_);

    scored_ = ready;
    const int64_t done = std::max(scored_ - kReach - top_, int64_t{0});
    top_ += done;
    for (std::vector<float>& strip : strips_)
      strip.erase(strip.begin(), strip.begin() + done * shape.w * padded(shape.c));
  }

 private:
  static void append(const data::RasterInfo& info, const std::byte* row,
                     std::vector<float>& strip) {
    const size_t start = strip.size();
    strip.resize(start + info.extent.w * padded(info.bands));
    for (int64_t i = 0; i < info.extent.w * info.bands; ++i) {
      strip[start + i / info.bands * padded(info.bands) + i % info.bands] =
          info.sample == data::Sample::kU8
              ? static_cast<float>(std::to_integer<int>(row[i])) / 255
              : static_cast<float>(reinterpret_cast<const uint16_t*>(row)[i]) / 65535;
    }
  }

  Context context_{Device::cpu({.threads = 1}), {}};
  data::Rows target_;
  const Normalization& normalization_;
  bool wide_;
  std::function<void(const ImageQuality&)> keep_;
  std::array<std::vector<float>, 2> strips_;  // Rows [top_, end_) of both.
  int64_t top_ = 0;
  int64_t end_ = 0;
  int64_t scored_ = 0;
  ImageQuality total_;
};

}  // namespace

std::unique_ptr<Receiver> mask_scorer(data::Rows labels, Extent image, int64_t classes,
                                      std::function<void(const ConfusionMatrix&)> keep) {
  return std::make_unique<MaskScorer>(std::move(labels), image, classes, std::move(keep));
}

std::unique_ptr<Receiver> image_scorer(data::Rows target, const Normalization& normalization,
                                       bool wide, std::function<void(const ImageQuality&)> keep) {
  return std::make_unique<ImageScorer>(std::move(target), normalization, wide, std::move(keep));
}

std::unique_ptr<Receiver> class_scorer(std::function<void(int64_t)> keep) {
  return receiver_of([keep = std::move(keep)](const Piece& piece) {
    keep(std::ranges::max_element(piece.logits) - piece.logits.begin());
  });
}

}  // namespace unet::tools
