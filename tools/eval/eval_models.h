#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "nn/weights/model_file.h"
#include "tools/eval/eval_items.h"

namespace unet::tools {

struct EvalModel {
  std::filesystem::path path;
  std::unique_ptr<SafetensorsReader> file;
  ModelInfo info;
};

/// Each fold is scored on what it was not trained on, so for the validation part this gives them
/// one by one. For any other it gives the folds' mean.
std::vector<EvalModel> open_eval_models(const std::filesystem::path& path, Split split);

}  // namespace unet::tools
