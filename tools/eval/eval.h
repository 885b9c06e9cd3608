#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "data/dataset.h"
#include "nn/metrics/metric.h"
#include "tools/cli/command_line.h"
#include "tools/predict/inference.h"

namespace unet::tools {

struct EvalArguments {
  std::filesystem::path model;
  data::DataOptions data;
  std::string split;
  std::optional<std::vector<std::string>> metrics;
  bool json = false;
  std::filesystem::path csv;
  std::filesystem::path per_image;
  bool prints = true;
  InferenceOptions inference;
  std::vector<OwnMetric> own_metrics;
};

Command eval_command(EvalArguments& arguments);

/// Returns the exit status. A bad item is reported and the rest are scored.
int evaluate(const EvalArguments& arguments);

}  // namespace unet::tools
