// The sections of unet_train's help that train_command() takes from other files.
#pragma once

#include <cstdint>

#include "tools/train/train_options.h"

namespace unet::tools {

/// The largest number of epochs, steps and the like.
inline constexpr int64_t kMaxCount = 100'000'000;

OptionGroup data_options(TrainArguments& arguments);
OptionGroup mask_options(TrainArguments& arguments);
OptionGroup image_options(TrainOptions& run);

OptionGroup model_options(TrainArguments& arguments);
OptionGroup training_options(TrainArguments& arguments);

}  // namespace unet::tools
