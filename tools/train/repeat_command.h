#pragma once

#include <string>
#include "tools/train/train_options.h"

namespace unet::tools {

/// The command that makes this run again, from any folder and into a new one. It leaves out the
/// options that are at their defaults.
std::string repeat_command(TrainArguments resolved);

}  // namespace unet::tools
