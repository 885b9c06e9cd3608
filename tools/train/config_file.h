// A run's config.json. docs/formats.md describes it.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "nn/train/startup.h"
#include "tools/train/train_options.h"

namespace unet::tools {

std::string config_json(TrainArguments arguments, const CheckedRun& run);

/// Its options by such names as "--lr", each as it would be typed; "true" for a flag. Those that
/// are not set are left out. Throws InputError.
std::map<std::string, std::string> read_config_options(const std::filesystem::path& file);

/// Sets the options that have not been given from `--config`; or for a `--resume` that names no
/// data, from the run's own file.
void apply_config(TrainArguments& arguments);

}  // namespace unet::tools
