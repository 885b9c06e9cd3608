#include <array>

#include "core/format.h"
#include "data/decode/open.h"
#include "data/image/degrade.h"
#include "data/image/levels.h"
#include "data/scan/sizing.h"
#include "kernels/image_quality.h"
#include "tools/eval/scorers.h"

namespace unet::tools {
namespace {

/// Runs the kernel that training's validation does, on a strip of rows at a time.
class ImageScorer final : public Receiver {
 public:
  ImageScorer(data::Rows target, std::function<void(const ImageQuality&)> done)
      : target_(std::move(target)), done_(std::move(done)) {}

  void take(const Piece& piece) override {
    constexpr int64_t kReach = kernels::kSsimWindow / 2;
    const data::Raster& restored = piece.levels;
    for (int64_t y = 0; y < piece.extent.h; ++y) {
      append(restored.info, restored.row(y), strips_[0]);
      append(target_->info(), target_->next_row(), strips_[1]);
    }
    end_ += piece.extent.h;
    const bool last = end_ == target_->info().extent.h;
    const int64_t ready = last ? end_ : std::max(end_ - kReach, scored_);

    const Shape shape{1, end_ - top_, piece.extent.w, restored.info.bands};
    const std::array images{Tensor::empty(context_, shape, DType::kF32),
                            Tensor::empty(context_, shape, DType::kF32)};
    for (size_t i = 0; i < images.size(); ++i) images[i].write(strips_[i]);
    const Tensor sums = Tensor::empty(context_, kernels::image_quality_shape(shape.c), DType::kF64);
    kernels::image_quality(context_.stream(), images[0].view(), images[1].view(),
                           {scored_ - top_, 0, ready - scored_, shape.w}, sums.mutable_view());
    total_ += ImageQuality::of(sums.read<double>());
    if (last) done_(total_);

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
  std::function<void(const ImageQuality&)> done_;
  std::array<std::vector<float>, 2> strips_;  // Rows [top_, end_) of both.
  int64_t top_ = 0;
  int64_t end_ = 0;
  int64_t scored_ = 0;
  ImageQuality total_;
};

data::Rows levels_of(const ModelInfo& model, const data::ItemFile& file) {
  return data::to_levels(data::open_image(file.path, file.pages), model.image_format, file.path);
}

/// An image to be restored, fitted or made as in training.
data::Rows input_of(const ModelInfo& model, const data::Item& item, bool makes_inputs) {
  const int64_t scale = model.scale;
  data::Rows rows = levels_of(model, item.image);
  const Extent stored = rows->info().extent;
  const Extent target = levels_of(model, item.target)->info().extent;
  if ((target / scale).pixels() == 0)
    throw InputError("{}: it is {}, too few pixels for a scale of {}", item.target.path.string(),
                     target, scale);
  if (makes_inputs) {
    return data::rows_of(data::degrade(
        data::fitted(std::move(rows), target / scale * scale, scale - 1), scale,
        model.degradations.value_or(SetOf<Degradation>{}), Random(0).fork(item.name)));
  }
  data::require_same_aspect(stored, target, item.target.path);
  if (data::scale_between(stored, target) != scale)
    throw InputError("{}: it is {} and its input is {}, but the model's scale is {}",
                     item.target.path.string(), target, stored, scale);
  return data::fitted(std::move(rows), data::input_extent(stored, target, scale), scale - 1);
}

}  // namespace

std::unique_ptr<Receiver> image_scorer(data::Rows target,
                                       std::function<void(const ImageQuality&)> done) {
  return std::make_unique<ImageScorer>(std::move(target), std::move(done));
}

void score_images(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                  InferenceJob& job) {
  job.levels = [&](size_t index) {
    return input_of(model, found.items[index], found.makes_inputs);
  };
  job.receiver = [&](size_t index, const data::RasterInfo& image, Extent /*seen*/) {
    return image_scorer(
        data::fitted(levels_of(model, found.items[index].target), image.extent * model.scale,
                     model.scale - 1),
        [&scored, index](const ImageQuality& quality) {
          scored(index, {.loss = quality.squared_error / quality.values, .quality = quality},
                 {{.images = {quality}}});
        });
  };
}

}  // namespace unet::tools
