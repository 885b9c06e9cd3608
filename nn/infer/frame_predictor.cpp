#include "nn/infer/frame_predictor.h"

#include "core/error.h"
#include "core/format.h"

namespace unet {
namespace {

/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMaxPixels = int64_t{1} << 38;
constexpr size_t kMaxPlans = 1024;

Predictor with_weights(const SharedModel& model, DeviceId device, std::unique_ptr<Context> context,
                       const Predictor::Options& options) {
  auto weights = model.weights_on(device, context->precision());
  return {std::move(context), model.info(), options, std::move(weights)};
}

void deliver_rows(const OutputRows& rows, FramePredictor::Result result, Decode decode,
                  const Samples& whole) {
  using enum FramePredictor::Result;
  const Samples place = whole.rows({rows.top, rows.top + rows.extent.h});
  if (result == kRestored) return rows.deliver_levels(place);
  deliver(result == kLabels ? rows.labels_on_device(decode) : rows.probabilities_on_device(decode),
          place);
}

}  // namespace

FramePredictor::FramePredictor(const SharedModel& model, DeviceId device,
                               std::unique_ptr<Context> context, const Predictor::Options& options)
    : predictor_(with_weights(model, device, std::move(context), options)),
      handover_(predictor_.context().device()) {}

Shape FramePredictor::shape_of(Result result, const Shape& input) const {
  const ModelInfo& model = info();
  const int64_t bands = model.normalization.bands();
  if (input.c != bands) throw InputError("the model takes {} bands, not {}", bands, input.c);
  if (std::min({input.n, input.h, input.w}) < 1 || std::max(input.h, input.w) > kMaxSide ||
      input.n > kMaxPixels / input.extent().pixels()) {
    throw InputError("expected at least one image with sides from 1 to {}, got {} of {}", kMaxSide,
                     input.n, input.extent());
  }
  const OutputSpec output = model.output();
  const bool suits =
      result == Result::kLabels
          ? output.is_mask()
          : result == Result::kLogits || output.is_image() == (result == Result::kRestored);
  if (!suits) {
    throw InputError("a model of the task {} gives {}", name_of(model.task),
                     output.is_image()  ? "images"
                     : output.is_mask() ? "masks and probabilities"
                                        : "only probabilities");
  }
  const Extent size = predictor_.result_extent(input.extent());
  return input.with_extent(size).with_channels(result == Result::kLabels ? model.mask_channels()
                                                                         : model.outputs());
}

void FramePredictor::predict(const Samples& input, Result result, const Samples& output,
                             void* stream) {
  if (const Shape shape = shape_of(result, input.shape); output.shape != shape) {
    throw InputError("the result is {} of {} with {} bands, but there is room for {} of {} with {}",
                     shape.n, shape.extent(), shape.c, output.shape.n, output.shape.extent(),
                     output.shape.c);
  }
  if (!input.on_gpu && !output.on_gpu) return plan_and_run(input, result, output);

  Context& context = predictor_.context();
  Stream callers(context.device(), stream);
  const auto hand_over = [&](Stream& from, Stream& to) {
    from.record(handover_);
    to.wait(handover_);
  };
  hand_over(callers, context.stream());
  try {
    plan_and_run(input, result, output);
  } catch (const Error&) {
    hand_over(context.stream(), callers);  // What is queued may still use the caller's memory.
    throw;
  }
  hand_over(context.stream(), callers);
}

void FramePredictor::plan_and_run(const Samples& input, Result result, const Samples& output) {
  const InputImage image{input};
  const auto consume = [&](size_t /*image*/, const Predictor::Output& produce) {
    produce([&](const OutputRows& rows) {
      deliver_rows(rows, result, info().output().decode, output);
    });
  };
  const Predictor::Job job = result == Result::kLogits
                                 ? predictor_.logits_job(input, output)
                                 : predictor_.images_job({&image, 1}, consume, output.on_gpu);
  const auto key =
      std::tuple(input.shape, input.strides, input.type, input.on_gpu, output.on_gpu, result);
  auto known = plans_.find(key);
  if (known == plans_.end()) {
    if (plans_.size() == kMaxPlans) plans_.clear();
    known = plans_.emplace(key, predictor_.plan(job)).first;
  }
  predictor_.run(job, known->second);
}

}  // namespace unet
