#pragma once

#include <filesystem>
#include <string>

#include "nn/train/options.h"
#include "tools/command_line.h"
#include "tools/launch.h"

namespace unet::tools {

struct TrainArguments {
  TrainOptions run;
  LaunchArguments launch;

  // Each has one value, which scripts may spell out.
  std::string task = "segment";
  std::string norm = "none";
  std::string loss = "ce";

  bool download_only = false;
  bool json = false;
  std::filesystem::path dump_items;
};

/// The one definition of unet_train's options, bound to `arguments`.
Command train_command(TrainArguments& arguments);

std::string name_of(ScheduleKind kind);

}  // namespace unet::tools
