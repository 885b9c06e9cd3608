#pragma once

#include <filesystem>
#include <optional>
#include "core/image/framing.h"
#include "core/image/task.h"
#include "nn/weights/safetensors.h"

namespace unet::tools {

/// What fastai's and smp's weights do not say of themselves.
struct ImportOptions {
  std::filesystem::path codes;
  std::optional<Extent> size;
  std::optional<ResizeMode> resize;
  std::optional<TaskKind> task;
  bool blur = false;
  bool normalizes = true;
};

/// Writes a model that predicts as the weights do where they were made, and returns a line that
/// describes it.
std::string import_model(const SafetensorsReader& weights, const ImportOptions& options,
                         const std::filesystem::path& path);

}  // namespace unet::tools
