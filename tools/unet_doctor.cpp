#include "tools/doctor.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  LaunchArguments arguments{.command_line = {argv, argv + argc}};
  return run_command(doctor_command(arguments), argc, argv, [&] { return doctor(arguments); });
}
