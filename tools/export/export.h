#pragma once

#include <filesystem>
#include "nn/models/network.h"
#include "tools/cli/command_line.h"
#include "tools/export/import.h"

namespace unet::tools {

struct ExportArguments {
  std::filesystem::path model;
  std::filesystem::path onnx, encoder, smp, nnunet, imported;
  OwnNetwork own_network;  ///< If the program has one.
  ImportOptions import;    ///< Its size also serves ONNX.
};

Command export_command(ExportArguments& arguments);

/// Returns the exit status.
int export_model(const ExportArguments& arguments);

}  // namespace unet::tools
