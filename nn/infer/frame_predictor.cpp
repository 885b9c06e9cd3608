#include "nn/infer/frame_predictor.h"

#include "core/error.h"
#include "core/format.h"
#include "kernels/image_quality.h"
#include "nn/infer/tiles.h"

namespace unet {
namespace {

/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMaxPixels = int64_t{1} << 38;
constexpr size_t kMaxPlans = 1024;

}  // namespace

std::unique_ptr<Context> FramePredictor::open(const ModelInfo& model, DeviceId device,
                                              const Options& options) {
  std::unique_ptr<Device> opened =
      device.open({.memory_limit = options.memory_limit, .threads = options.threads});
  const Precision precision = options.precision.value_or(default_precision(model, opened->info()));
  return std::make_unique<Context>(std::move(opened), Context::Options{precision});
}

FramePredictor::FramePredictor(const SharedModel& model, DeviceId device,
                               std::unique_ptr<Context> context, const Options& options)
    : weights_(model.weights_on(device, context->precision())),
      context_(std::move(context)),
      planned_(*context_, model.info(), {options.flips, weights_.get()},
               arena_budget(device.backend(), options.memory_limit,
                            context_->device().driver().free_bytes())),
      handover_(context_->device()) {}

Shape FramePredictor::shape_of(Result result, const Shape& input) const {
  const ModelInfo& model = info();
  const int64_t bands = model.normalization.bands();
  if (input.c != bands) throw InputError("the model takes {} bands, not {}", bands, input.c);
  if (std::min({input.n, input.h, input.w}) < 1 || std::max(input.h, input.w) > kMaxSide ||
      input.n > kMaxPixels / input.extent().pixels()) {
    throw InputError("expected at least one image with sides from 1 to {}, got {} of {}", kMaxSide,
                     input.n, input.extent());
  }
  const bool restores = model.task == Task::kRestore;
  const bool suits = result == Result::kLabels
                         ? model.task == Task::kSegment
                         : result == Result::kLogits || restores == (result == Result::kRestored);
  if (!suits) {
    throw InputError("a model of the task {} gives {}", name_of(model.task),
                     restores                       ? "images"
                     : model.task == Task::kSegment ? "masks and probabilities"
                                                    : "only probabilities");
  }
  const Extent size = model.task == Task::kClassify ? Extent{1, 1} : input.extent() * model.scale;
  return input.with_extent(size).with_channels(result == Result::kLabels ? 1 : model.outputs());
}

void FramePredictor::predict(const Samples& input, Result result, const Samples& output,
                             void* stream) {
  if (const Shape shape = shape_of(result, input.shape); output.shape != shape) {
    throw InputError("the result is {} of {} with {} bands, but there is room for {} of {} with {}",
                     shape.n, shape.extent(), shape.c, output.shape.n, output.shape.extent(),
                     output.shape.c);
  }
  if (!input.on_gpu && !output.on_gpu) return prepare_and_run({input, result, output});

  Stream callers(context_->device(), stream);
  const auto hand_over = [&](Stream& from, Stream& to) {
    from.record(handover_);
    to.wait(handover_);
  };
  hand_over(callers, context_->stream());
  try {
    prepare_and_run({input, result, output});
  } catch (const Error&) {
    hand_over(context_->stream(), callers);  // What is queued may still use the caller's memory.
    throw;
  }
  hand_over(context_->stream(), callers);
}

void FramePredictor::prepare_and_run(const Job& job) {
  const Samples& input = job.input;
  const auto key = std::tuple(input.shape, input.strides, input.type, input.on_gpu,
                              job.output.on_gpu, job.result);
  auto known = plans_.find(key);
  if (known == plans_.end()) {
    const ModelInfo& model = info();
    Extent seen = input.shape.extent() * model.scale;
    int64_t max = input.shape.n;
    if (job.result != Result::kLogits) {
      seen = works_in_tiles(model) ? model.framing.size
                                   : whole_framing(model, input.shape.extent()).size;
      if (works_in_tiles(model)) max = default_batch_size(seen, context_->device().backend());
    }
    const auto plan = planned_.prepare(seen, max, [&](const Predictor& stand_in, int64_t at_once) {
      run(stand_in, job, at_once);
    });
    if (plans_.size() == kMaxPlans) plans_.clear();
    known = plans_.emplace(key, plan).first;
  }
  planned_.adopt(known->second);
  run(planned_.predictor(), job, known->second.at_once);
}

void FramePredictor::run(const Predictor& predictor, const Job& job, int64_t at_once) const {
  const ModelInfo& model = info();
  const Samples& input = job.input;
  if (job.result == Result::kLogits) {
    for (int64_t first = 0; first < input.shape.n; first += at_once) {
      const Interval some{first, std::min(first + at_once, input.shape.n)};
      deliver(predictor.logits(input.images(some)), job.output.images(some));
    }
    return;
  }
  const auto sink = [&](const OutputRows& output) { deliver_rows(predictor, output, job); };
  const Extent image = input.shape.extent();
  if (works_in_tiles(model)) {
    return predict_in_tiles(predictor, {image, [&](Interval rows) { return input.rows(rows); }},
                            model.framing.size / model.scale, at_once, sink);
  }
  const Framing framing = whole_framing(model, image);
  const Frame frame{input, framing.window(image)};
  const Extent result = job.output.shape.extent();
  stretch_into_rows(predictor.logits({&frame, 1}, framing.size),
                    model.task == Task::kClassify ? Rect::all(result) : frame.window, result, sink);
}

void FramePredictor::deliver_rows(const Predictor& predictor, const OutputRows& output,
                                  const Job& job) {
  const Samples place = job.output.rows({output.top, output.top + output.extent.h});
  if (job.result == Result::kLabels) return deliver(output.labels_on_device(), place);
  if (job.result == Result::kProbabilities) return deliver(output.probabilities_on_device(), place);

  const auto max = static_cast<float>(
      place.type == Sample::kU8 ? 255 : (1 << predictor.info().image_format.bits) - 1);
  const Tensor levels = Tensor::empty(predictor.context(), output.logits.shape(), DType::kF32);
  kernels::to_levels(predictor.context().stream(), output.logits.view(),
                     predictor.normalization().view(), max, levels.mutable_view());
  deliver(levels, place, max);
}

}  // namespace unet
