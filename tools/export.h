#pragma once

#include <filesystem>
#include "tools/command_line.h"

namespace unet::tools {

struct ExportArguments {
  std::filesystem::path model;
  std::filesystem::path encoder;
};

Command export_command(ExportArguments& arguments);

/// Returns the exit status.
int export_model(const ExportArguments& arguments);

}  // namespace unet::tools
