// What unet_predict and unet_eval share for volumes, so that one scores exactly what the other
// writes.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "data/volumes/cases.h"
#include "data/volumes/volume_file.h"
#include "tools/predict/inference.h"

namespace unet::tools {

struct VolumeJob {
  std::string label;  ///< For the progress line.
  std::span<const data::VolumeCase> cases;
  /// Takes the labels of the case with that index, on the grid of its images. It is called for one
  /// case at a time, in order, on another thread.
  std::function<void(size_t index, const data::VolumeHeader&, const LabelVolume&)> take;
};

/// Predicts every case, with a model from open_any_model(). An InputError of a case or of `take` is
/// printed, and the rest are done. Returns how many were done.
size_t infer_volumes(std::unique_ptr<SafetensorsReader> model, const InferenceOptions& options,
                     const VolumeJob& job);

}  // namespace unet::tools
