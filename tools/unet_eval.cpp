#include "tools/eval.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  EvalArguments arguments;
  return run_command(eval_command(arguments), argc, argv, [&] { return evaluate(arguments); });
}
