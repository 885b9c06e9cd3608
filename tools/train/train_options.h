#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "nn/train/options.h"
#include "tools/cli/command_line.h"
#include "tools/cli/launch.h"
#include "tools/train/presets.h"

namespace unet::tools {

struct TrainArguments {
  std::string program = "unet_train";
  TrainOptions run;
  LaunchArguments launch;

  Preset preset = Preset::kFastai;
  std::set<std::string> given;           ///< The options that have been set, by name.
  std::vector<std::string> from_preset;  ///< Those that the preset has set, with their values.

  bool download_only = false;
  bool multilabel = false;
  bool instances = false;
  std::filesystem::path config;
  bool json = false;
  std::filesystem::path dump_items;
};

/// The one definition of unet_train's options, bound to `arguments`.
Command train_command(TrainArguments& arguments);
/// The same, by such names as "--lr". A program's own network or loss takes some of them away.
std::map<std::string, Option> train_options_by_name(TrainArguments& arguments);

}  // namespace unet::tools
