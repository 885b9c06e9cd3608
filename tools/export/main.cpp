// Apart from the other mains, so that only the programs that export link protobuf.
#include "tools/cpp/program.h"
#include "tools/export/export.h"

namespace unet {

int export_main(int argc, char** argv, const Recipe& recipe) {
  tools::ExportArguments arguments;
  arguments.own_network = recipe.network;
  tools::Command command = export_command(arguments);
  command.name = tools::program_name(argc, argv);
  return run_command(command, argc, argv, [&] { return export_model(arguments); });
}

}  // namespace unet
