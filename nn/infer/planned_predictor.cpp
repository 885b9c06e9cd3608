#include "nn/infer/planned_predictor.h"

#include "core/error.h"
#include "core/format.h"

namespace unet {

PlannedPredictor::PlannedPredictor(Context& context, const ModelInfo& info,
                                   const Predictor::Options& options, int64_t budget)
    : planning_(Device::plan(context.device().backend(), context.device().options()),
                {context.precision()}),
      stand_in_(planning_, info, options),
      budget_(budget) {
  const int64_t lasting = planning_.device().allocator().peak();
  if (lasting > budget) {
    throw DoesNotFit("out of memory by {}: the model alone needs {} on {}",
                     format_bytes(lasting - budget), format_bytes(lasting),
                     context.device().info().name);
  }
  // They fill this segment, so a job's blocks land in the next one as they do in the plan.
  context.device().allocator().reserve(lasting);
  real_ = std::make_unique<Predictor>(context, info, options);
}

PlannedPredictor::Batching PlannedPredictor::prepare(Extent seen, int64_t max_at_once,
                                                     const DryRun& dry_run) {
  const auto attempt = [&](int64_t at_once, int64_t strip_rows) {
    Allocator& arena = planning_.device().allocator();
    arena.reset_peak();
    stand_in_.set_strip_rows(strip_rows);
    dry_run(stand_in_, at_once);
    return Batching{at_once, strip_rows, arena.peak()};
  };

  Batching plan = attempt(max_at_once, 0);
  while (plan.peak_bytes > budget_ && plan.at_once > 1)
    plan = attempt(ceil_div(plan.at_once, 2), 0);
  for (int64_t rows = seen.h / 2; plan.peak_bytes > budget_ && rows >= kMinStripRows; rows /= 2) {
    if (const Batching streamed = attempt(1, rows); streamed.peak_bytes < plan.peak_bytes)
      plan = streamed;
  }
  if (plan.peak_bytes > budget_) {
    throw DoesNotFit("out of memory by {}: predicting at {} needs at least {} on {}{}",
                     format_bytes(plan.peak_bytes - budget_), seen, format_bytes(plan.peak_bytes),
                     real_->context().device().info().name,
                     real_->info().task == Task::kClassify ? "" : "; a smaller --tile needs less");
  }

  adopt(plan);
  return plan;
}

void PlannedPredictor::adopt(const Batching& plan) {
  Device& device = real_->context().device();
  real_->set_strip_rows(plan.strip_rows);
  if (Allocator& arena = device.allocator(); arena.reserved() < plan.peak_bytes) {
    device.stream().synchronize();
    arena.trim();
    arena.reserve(plan.peak_bytes - arena.reserved());
  }
}

}  // namespace unet
