#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "data/encode/png.h"
#include "kernels/decide.h"
#include "kernels/multilabel.h"

#include "nn/train/tasks/evaluator.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

/// Where classes overlap, their colours take turns in diagonal stripes.
data::Raster striped(Extent size, const ClassList& classes,
                     const std::function<bool(int64_t pixel, int64_t c)>& has) {
  constexpr int64_t kStripe = 3;
  data::Raster picture{{.extent = size, .palette = data::class_palette()}};
  std::vector<int64_t> own;
  for (int64_t pixel = 0; pixel < size.pixels(); ++pixel) {
    own.clear();
    for (int64_t c = 0; c < std::ssize(classes); ++c) {
      if (!classes[c].ignored && has(pixel, c)) own.push_back(c + 1);
    }
    if (!own.empty())
      picture.pixels[pixel] =
          static_cast<std::byte>(own[(pixel / size.w + pixel % size.w) / kStripe % own.size()]);
  }
  return picture;
}

/// A request's error is the share of its decisions that are wrong.
class MultilabelEvaluator final : public Evaluator {
 public:
  MultilabelEvaluator(Context& context, const RunConfig& config, const ImageSet& images)
      : Evaluator(context, config, images,
                  kernels::decisions_shape(std::ssize(config.model.classes)), DType::kF64) {}

 private:
  void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                   const Tensor& output) override {
    for (int64_t n = 0; n < std::ssize(indices); ++n) {
      kernels::count_decisions(context().stream(), output.view().image(n),
                               {batch.labels.view().image(n), batch.targets.view().image(n)},
                               by_request().mutable_view().image(indices[n]));
    }
  }

  void read(Validation& result) override {
    const ClassList& classes = config().model.classes;
    const std::vector<double> sums = by_request().read<double>();
    const Shape shape = by_request().shape();
    ConfusionCounts& counts = result.metric_state.confusion = ConfusionCounts(std::ssize(classes));
    for (int64_t request = 0; request < shape.n; ++request) {
      double wrong = 0;
      double all = 0;
      bool has_objects = false;
      for (int64_t c = 0; c < std::ssize(classes); ++c) {
        const auto sum = [&](int64_t row) {
          return std::llround(sums[(request * shape.w + row) * shape.c + c]);
        };
        const ConfusionCounts::Decisions one{sum(0), sum(1), sum(2), sum(3)};
        counts.add(c, one);
        if (classes[c].ignored) continue;
        wrong += static_cast<double>(one.truths + one.predictions - 2 * one.hits);
        all += static_cast<double>(one.pixels);
        has_objects = has_objects || one.truths > 0;
      }
      result.errors.push_back(wrong / all);
      result.has_objects.push_back(has_objects);
    }
  }

  void illustrate(const Subject& subject, Example& example) const override {
    const Tensor logits = thumbnail_logits(subject, example);
    if (logits.shape().h == 0) return;
    const Extent size = thumbnail();
    const ClassList& classes = config().model.classes;
    const data::Batch small = subject.loader.next(size);
    const Tensor masks = Tensor::empty(context(), logits.shape().with_extent(size), DType::kU8);
    kernels::decide_labels(context().stream(), logits.view(), {size}, {Decode::kSigmoid},
                           masks.mutable_view());
    const std::vector<uint8_t> bits = small.targets.read<uint8_t>();
    const std::vector<uint8_t> predicted = masks.read<uint8_t>();
    example.pictures = {
        data::picture_of(small.images, 0, config().model.normalization),
        striped(size, classes,
                [&](int64_t pixel, int64_t c) {
                  return (bits[pixel * small.targets.channels() + c / kPackSize] >> c % kPackSize &
                          1) != 0;
                }),
        striped(size, classes, [&](int64_t pixel, int64_t c) {
          return predicted[pixel * masks.channels() + c] != 0;
        })};
    example.caption = fmt::format("{:.2f}% of the decisions wrong", 100 * subject.error);
  }
};

class MultilabelTask final : public Task {
 public:
  std::vector<LossKind> losses() const override { return segment_task().losses(); }
  std::vector<std::string> metrics() const override {
    return {"accuracy", "error_rate", "dice", "foreground_dice", "jaccard", "iou:CLASS"};
  }
  std::vector<std::string> default_metrics() const override {
    return segment_task().default_metrics();
  }
  std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config,
                                       const ImageSet& images) const override {
    return std::make_unique<MultilabelEvaluator>(context, config, images);
  }
  std::string error_name() const override { return "share of wrong decisions"; }
  std::string legend() const override {
    return segment_task().legend() + ", striped where classes overlap";
  }
};

}  // namespace

const Task& multilabel_task() {
  static const MultilabelTask task;
  return task;
}

}  // namespace unet
