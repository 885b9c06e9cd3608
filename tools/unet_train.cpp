#include "tools/train.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  TrainArguments arguments;
  arguments.launch.command_line.assign(argv, argv + argc);
  return run_command(train_command(arguments), argc, argv, [&] { return train(arguments); });
}
