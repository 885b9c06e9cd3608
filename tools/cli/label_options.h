#pragma once

#include "core/image/label_options.h"
#include "tools/cli/command_line.h"

namespace unet::tools {

/// Those that unet_train and unet_eval share.
OptionGroup label_options(LabelOptions& labels);

}  // namespace unet::tools
