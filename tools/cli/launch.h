#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/device_list.h"
#include "dist/process_group.h"
#include "tools/cli/command_line.h"

namespace unet::tools {

struct LaunchArguments {
  std::string devices = "auto";
  double timeout_seconds = 600;
  int port = 0;
  std::vector<std::string> command_line;  ///< For starting the other ranks.
};

/// --devices, --timeout and --port.
std::vector<Option> launch_options(LaunchArguments& arguments);

/// This process as one rank: of those that a launcher has started, or else of one for each device,
/// which it starts itself.
class Launch {
 public:
  /// With `alone`, it neither starts nor meets the others, and only knows of them.
  Launch(const LaunchArguments& arguments, bool alone);

  dist::ProcessGroup& group() { return group_.value(); }
  DeviceId device() const { return device_; }
  int rank() const { return placement_.rank; }
  int ranks() const { return placement_.size; }

  /// Runs `work`. With other ranks, whatever it throws ends them all, with nothing outside it
  /// destroyed.
  void guard(const std::function<void()>& work);

 private:
  dist::Placement placement_;
  DeviceId device_;
  std::optional<dist::ProcessGroup> group_;
};

}  // namespace unet::tools
