#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "nn/train/startup.h"

namespace unet::tools {

/// The data, the model and the plan, in a few lines.
std::vector<std::string> summary_lines(const CheckedRun& run);

/// The object that `--dry-run --json` prints.
OrderedJson describe_run(const CheckedRun& run);
std::string summary_json(const CheckedRun& run);

}  // namespace unet::tools
