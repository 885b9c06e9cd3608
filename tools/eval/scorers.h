#pragma once

#include <mutex>

#include "nn/metrics/metric.h"
#include "tools/eval/eval_items.h"
#include "tools/predict/inference.h"

namespace unet::tools {

/// What the items that have been read to their end add up to. Any thread may add, under the mutex.
struct Totals {
  ConfusionCounts confusion;
  std::vector<ImageQuality> images;  ///< One for each item.
  std::mutex mutex;
};

/// Compares a restored image with `target`, and writes `result` once all of it has been read.
std::unique_ptr<Receiver> image_scorer(data::Rows target, ImageQuality& result);

// One for each kind of output. Each makes a job compare the predictions with the items' truth. The
// arguments must outlive the job.
void score_masks(const ModelInfo& model, const EvalItems& found, Totals& totals, InferenceJob& job);
void score_images(const ModelInfo& model, const EvalItems& found, Totals& totals,
                  InferenceJob& job);
void score_labels(const EvalItems& found, Totals& totals, InferenceJob& job);

}  // namespace unet::tools
