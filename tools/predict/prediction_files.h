#pragma once

#include <filesystem>
#include <memory>
#include <vector>
#include "nn/weights/model_file.h"
#include "tools/predict/inference.h"

namespace unet::tools {

/// What unet_predict writes for an image, besides its mask.
struct Outputs {
  bool logits = false;
  bool probabilities = false;
  bool overlay = false;
  bool mask_values = false;  ///< The mask holds what the training masks did, and not the classes.

  /// All of them, the mask first; but for the GeoTIFF that only some images get.
  std::vector<std::filesystem::path> paths(const std::filesystem::path& mask) const;
};

std::filesystem::path geotiff_beside(const std::filesystem::path& mask);

/// Writes one image's files as its pieces come. Each appears once it is whole.
std::unique_ptr<Receiver> prediction_files(const std::filesystem::path& input,
                                           const std::filesystem::path& mask,
                                           const Outputs& outputs, const ModelInfo& model,
                                           const data::RasterInfo& image, Extent seen);

}  // namespace unet::tools
