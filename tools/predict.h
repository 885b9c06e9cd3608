#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "tools/command_line.h"

namespace unet::tools {

struct PredictArguments {
  std::filesystem::path model;
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path out;
  bool logits = false;
  std::string devices = "auto";
  std::optional<Precision> precision;
  int threads = 0;
};

Command predict_command(PredictArguments& arguments);

/// Returns the exit status. A bad image is reported and the rest are done.
int predict(const PredictArguments& arguments);

}  // namespace unet::tools
