#include "tools/predict.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  PredictArguments arguments;
  return run_command(predict_command(arguments), argc, argv, [&] { return predict(arguments); });
}
