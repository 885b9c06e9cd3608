#pragma once

#include <filesystem>
#include <vector>
#include "tools/cli/command_line.h"
#include "tools/predict/inference.h"
#include "tools/predict/writer.h"

namespace unet::tools {

struct PredictArguments {
  std::filesystem::path model;
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path out;
  Outputs outputs;
  InferenceOptions inference;
};

Command predict_command(PredictArguments& arguments);

/// Returns the exit status. A bad image is reported and the rest are done.
int predict(const PredictArguments& arguments);
/// Its part for a model of volumes.
int predict_volumes(std::unique_ptr<SafetensorsReader> model, const PredictArguments& arguments);

}  // namespace unet::tools
