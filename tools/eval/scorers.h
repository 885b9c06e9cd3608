#pragma once

#include <functional>

#include "tools/eval/eval_items.h"
#include "tools/eval/totals.h"
#include "tools/predict/inference.h"

namespace unet::tools {

/// Compares a restored image with `target`, and calls `done` once all of it has been read.
std::unique_ptr<Receiver> image_scorer(data::Rows target,
                                       std::function<void(const ImageQuality&)> done);

/// Takes what the item of that index has shown.
using Scored = std::function<void(size_t index, ImageScores, const Findings&)>;

// One for each kind of output. Each makes a job compare the predictions with the items' truth. The
// arguments must outlive the job. Masks get a loss if the job wants their probabilities.
void score_masks(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                 InferenceJob& job);
void score_images(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                  InferenceJob& job);
void score_labels(const ModelInfo& model, const EvalItems& found, const Scored& scored,
                  InferenceJob& job);

}  // namespace unet::tools
