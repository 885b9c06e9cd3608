#include "tools/train.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  TrainArguments arguments;
  const Command command = train_command(arguments);
  return run_command(command, argc, argv, [&] { return train(command, arguments); });
}
