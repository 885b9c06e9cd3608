#pragma once

#include <functional>
#include <memory>
#include "core/image/normalization.h"
#include "data/image/raster.h"
#include "nn/metrics/metric.h"
#include "tools/predict/inference.h"

namespace unet::tools {

// Receivers that compare one image's prediction with its truth, and give `keep` the result once all
// of that has been read.

/// Counts each pixel of `labels` against the predicted pixel under its centre.
std::unique_ptr<Receiver> mask_scorer(data::Rows labels, Extent image, int64_t classes,
                                      std::function<void(const ConfusionMatrix&)> keep);

/// `target` has levels of the restored image's size. `wide` is the input's depth, and so the
/// result's.
std::unique_ptr<Receiver> image_scorer(data::Rows target, const Normalization& normalization,
                                       bool wide, std::function<void(const ImageQuality&)> keep);

/// It gives the predicted class.
std::unique_ptr<Receiver> class_scorer(std::function<void(int64_t)> keep);

}  // namespace unet::tools
