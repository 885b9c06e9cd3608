#pragma once

#include "tools/cli/launch.h"

namespace unet::tools {

Command doctor_command(LaunchArguments& arguments);

/// Returns the exit status: 1 if a check fails.
int doctor(const LaunchArguments& arguments);

}  // namespace unet::tools
