#pragma once

#include <filesystem>
#include <string>

#include "nn/train/options.h"
#include "tools/cli/command_line.h"
#include "tools/cli/launch.h"

namespace unet::tools {

struct TrainArguments {
  std::string program = "unet_train";
  TrainOptions run;
  LaunchArguments launch;

  bool download_only = false;
  bool json = false;
  std::filesystem::path dump_items;
};

/// The one definition of unet_train's options, bound to `arguments`.
Command train_command(TrainArguments& arguments);

}  // namespace unet::tools
