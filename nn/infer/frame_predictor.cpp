#include "nn/infer/frame_predictor.h"

#include "core/error.h"
#include "core/format.h"
#include "nn/objects/object_finder.h"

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

void deliver_rows(const OutputRows& rows, FramePredictor::Result result, const DecisionRule& rule,
                  const Samples& whole) {
  using enum FramePredictor::Result;
  const Samples place = whole.rows({rows.top, rows.top + rows.extent.h});
  if (result == kRestored) return rows.deliver_levels(place);
  deliver(
      result == kLabels ? rows.labels_on_device(rule) : rows.probabilities_on_device(rule.decode),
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
  const InputImage image{input};
  const DecisionRule rule = info().decision_rule();
  const auto consume = [&](size_t /*image*/, const Predictor::Output& produce) {
    produce([&](const OutputRows& rows) { deliver_rows(rows, result, rule, output); });
  };
  run(result == Result::kLogits ? predictor_.logits_job(input, output)
                                : predictor_.images_job({&image, 1}, consume, output.on_gpu),
      input, output.on_gpu, result, stream);
}

ObjectMap FramePredictor::find_objects(const Samples& input, const ObjectOptions& options,
                                       void* stream, const Amend& amend) {
  if (!(options.threshold >= 0 && options.threshold <= 1) || options.min_area < 0)
    throw InputError("expected a threshold from 0 to 1 and a min_area of 0 or more, got {} and {}",
                     options.threshold, options.min_area);
  const DecisionRule rule = info().decision_rule(options.threshold);
  ObjectFinder finder(shape_of(Result::kLabels, input.shape).extent(), rule, info().outputs());
  const InputImage image{input};
  const auto consume = [&](size_t /*image*/, const Predictor::Output& produce) {
    produce([&](const OutputRows& rows) {
      std::vector<Decision> decisions = rows.decisions(rule);
      if (!rows.logits.context().device().runs_kernels()) return;
      if (amend) amend(decisions);
      finder.add_rows(decisions);
    });
  };
  run(predictor_.images_job({&image, 1}, consume), input, false, std::nullopt, stream);
  return finder.finish(options.min_area);
}

void FramePredictor::run(const Predictor::Job& job, const Samples& input, bool to_gpu,
                         std::optional<Result> result, void* stream) {
  const PlanKey key(input.shape, input.strides, input.type, input.on_gpu, to_gpu, result);
  auto known = plans_.find(key);
  if (known == plans_.end()) {
    if (plans_.size() == kMaxPlans) plans_.clear();
    known = plans_.emplace(key, predictor_.plan(job)).first;
  }
  if (!input.on_gpu && !to_gpu) return predictor_.run(job, known->second);

  Context& context = predictor_.context();
  Stream callers(context.device(), stream);
  const auto hand_over = [&](Stream& from, Stream& to) {
    from.record(handover_);
    to.wait(handover_);
  };
  hand_over(callers, context.stream());
  try {
    predictor_.run(job, known->second);
  } catch (const Error&) {
    hand_over(context.stream(), callers);  // What is queued may still use the caller's memory.
    throw;
  }
  hand_over(context.stream(), callers);
}

}  // namespace unet
