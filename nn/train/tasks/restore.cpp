#include <cmath>

#include "core/format.h"
#include "data/image/reduce.h"
#include "kernels/image_quality.h"
#include "nn/ops/rows.h"
#include "nn/train/tasks/evaluator.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

/// A request's sums are what kernels::image_quality() gives for the output, and then for the input.
/// Its error is its squared error over its input's.
class ImageEvaluator final : public Evaluator {
 public:
  ImageEvaluator(Context& context, const RunConfig& config, const ImageSet& images)
      : Evaluator(context, config, images, sums_shape(config).with_height(2), DType::kF64),
        normalization_(config.model.normalization.on(context)) {}

 private:
  static Shape sums_shape(const RunConfig& config) {
    return kernels::image_quality_shape(config.model.normalization.bands());
  }

  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override {
    for (int64_t n = 0; n < std::ssize(indices); ++n)
      add_request(indices[n], batch.images.image(n), output.image(n), batch.targets.image(n));
  }

  void add_request(int64_t index, const Tensor& input, const Tensor& output,
                   const Tensor& target) const {
    const data::Request& request = images().valid_requests[index];
    // A shard's SSIM windows reach into its neighbours.
    const auto with_reach = [&](Interval rows) {
      constexpr int64_t kReach = kernels::kSsimWindow / 2;
      return Interval{rows.first - kReach, rows.end + kReach}.within({0, target.whole_extent().h});
    };
    const Interval held = with_reach(target.rows());
    Rect part = request.scored * config().model.scale;
    const Interval rows = target.rows().within({part.top, part.top + part.h}).from(held.first);
    part = {rows.first, part.left, rows.size(), part.w};

    const auto levels_of = [&](const Tensor& shard) {
      const Tensor image = WithHalo(shard, [&](int rank) {
                             return with_reach(shard.partition()->of(rank));
                           }).cut(held);
      Tensor levels = Tensor::empty(context(), image.shape(), DType::kF32);
      kernels::to_levels(context().stream(), image.view(), normalization_.view(),
                         images().dataset.item(request.item).image.wide ? 65535 : 255,
                         levels.mutable_view());
      return levels;
    };
    const Tensor wanted = levels_of(target);
    for (int64_t row = 0; const Tensor* image : {&output, &input}) {
      kernels::image_quality(context().stream(), levels_of(*image).view(), wanted.view(), part,
                             by_request().mutable_view().rows(index, {row, row + 1}));
      ++row;
    }
  }

  void read(Validation& result) override {
    const std::vector<double> sums = by_request().read<double>();
    const size_t length = sums.size() / images().valid_requests.size() / 2;
    const auto row = [&](size_t i) {
      return ImageQuality::of(std::span(sums).subspan(i * length, length));
    };
    result.metric_state.images.resize(images().dataset.valid.size());
    for (size_t index = 0; index < images().valid_requests.size(); ++index) {
      const ImageQuality one = row(2 * index);
      result.metric_state
          .images[images().valid_requests[index].item - images().dataset.train.size()] += one;
      // Rounding's own error on both sides keeps a blank request from being the best or the worst.
      const double rounding = one.values / (12 * 255 * 255);
      result.errors.push_back((one.squared_error + rounding) /
                              (row(2 * index + 1).squared_error + rounding));
    }
  }

  /// Shrinking would hide what has been restored.
  static data::Raster middle_of(const Tensor& whole_image, const Normalization& normalization) {
    const Extent whole = whole_image.whole_extent();
    Rect part =
        Rect{(whole.h - kPictureSide) / 2, (whole.w - kPictureSide) / 2, kPictureSide, kPictureSide}
            .within(whole);
    const Tensor image = gathered(whole_image, {part.top, part.top + part.h});
    if (image.shape().h == 0) return {};
    part.top = 0;
    return data::resample(*data::rows_of(data::picture_of(image, 0, normalization)), part,
                          part.extent(), data::Filter::triangle());
  }

  void illustrate(const Subject& subject, Example& example) const override {
    const data::Batch batch = subject.next();
    for (const Tensor& image : {batch.images, subject.network.forward(batch.images), batch.targets})
      example.pictures.push_back(middle_of(image, config().model.normalization));
    example.caption =
        fmt::format("PSNR {:+.2f} dB from the input's", -10 * std::log10(subject.error));
  }

  Tensor normalization_;
};

class Restore final : public Task {
 public:
  std::vector<LossKind> losses() const override {
    return {LossKind::kL1, LossKind::kMse, LossKind::kFeature};
  }
  std::vector<std::string> metrics() const override { return {"psnr", "ssim"}; }
  std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config,
                                       const ImageSet& images) const override {
    return std::make_unique<ImageEvaluator>(context, config, images);
  }
  std::string error_name() const override { return "squared error, over its input's"; }
  std::string legend() const override { return "a validation input, the output and the target"; }
};

}  // namespace

const Task& restore_task() {
  static const Restore task;
  return task;
}

}  // namespace unet
