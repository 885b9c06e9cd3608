#pragma once

#include "tools/train/train_options.h"

namespace unet::tools {

/// Does what unet_train was asked to, and returns its exit status.
int train(TrainArguments arguments);

}  // namespace unet::tools
