#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/class_list.h"
#include "core/context.h"
#include "core/normalization.h"
#include "nn/models/unet.h"
#include "nn/weights/state.h"

namespace unet {

/// The version of docs/formats.md that model files are written in. Every earlier one is still read.
inline constexpr int kModelFormat = 1;

/// All that prediction needs besides the weights.
struct ModelInfo {
  std::string architecture;
  ClassList classes;
  Extent size;  ///< What images are squished to.
  Normalization normalization = Normalization::imagenet();
  Precision precision = Precision::kFp32;  ///< Of its training.

  UNet::Options network() const {
    return {architecture_named(architecture), normalization.bands(), std::ssize(classes)};
  }
  bool operator==(const ModelInfo&) const = default;
};

/// The longest side that a network may work at. It keeps every size in bytes far below 2^63.
inline constexpr int64_t kLongestSide = 100'000;

/// `epoch` counts those that the weights have finished.
Metadata to_metadata(const ModelInfo& info, int64_t epoch);

/// Nothing if the file is missing, damaged, or does not say.
std::optional<int64_t> epoch_of(const std::filesystem::path& path);

/// Throws InputError if the file is not a model, or is of a later format.
ModelInfo read_model_info(const SafetensorsReader& file);

void save_model(const std::filesystem::path& path, const ParameterStore& store,
                const ModelInfo& info, int64_t epoch);

}  // namespace unet
