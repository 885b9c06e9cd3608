#pragma once

#include <string>
#include "tools/train_options.h"

namespace unet::tools {

/// One word for a shell, whatever it holds. It has no control character and is valid UTF-8.
std::string shell_word(const std::string& text);

/// The command that makes this run again, from any folder and into a new one. It leaves out the
/// options that are at their defaults.
std::string repeat_command(TrainArguments resolved);

}  // namespace unet::tools
