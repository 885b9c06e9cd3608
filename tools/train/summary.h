#pragma once

#include <string>
#include <vector>

#include "nn/train/startup.h"
#include "tools/cli/command_line.h"

namespace unet::tools {

/// The data, the model and the plan, in a few lines.
std::vector<std::string> summary_lines(const CheckedRun& run);

/// The object that `--dry-run --json` prints.
std::string summary_json(const CheckedRun& run);

/// config.json: every option of `command` as it stands, and what the run made of them.
std::string config_json(const Command& command, const CheckedRun& run);

}  // namespace unet::tools
