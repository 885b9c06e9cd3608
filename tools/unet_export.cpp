#include "tools/export/export.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  ExportArguments arguments;
  return run_command(export_command(arguments), argc, argv,
                     [&] { return export_model(arguments); });
}
