#include "tools/cpp/program.h"

#include "tools/eval/eval.h"
#include "tools/predict/predict.h"
#include "tools/train/train.h"

namespace unet {
namespace {

tools::Command renamed(tools::Command command, std::string name) {
  command.name = std::move(name);
  return command;
}

}  // namespace

int train_main(int argc, char** argv, const Recipe& recipe) {
  tools::TrainArguments arguments;
  arguments.program = tools::program_name(argc, argv);
  arguments.run.recipe = recipe;
  arguments.launch.command_line.assign(argv, argv + argc);
  return run_command(train_command(arguments), argc, argv, [&] { return train(arguments); });
}

int predict_main(int argc, char** argv, const Recipe& recipe) {
  tools::PredictArguments arguments;
  arguments.inference.own_network = recipe.network;
  return run_command(renamed(predict_command(arguments), tools::program_name(argc, argv)), argc,
                     argv, [&] { return predict(arguments); });
}

int eval_main(int argc, char** argv, const Recipe& recipe) {
  tools::EvalArguments arguments;
  arguments.own_metrics = recipe.metrics;
  arguments.inference.own_network = recipe.network;
  return run_command(renamed(eval_command(arguments), tools::program_name(argc, argv)), argc, argv,
                     [&] { return evaluate(arguments); });
}

}  // namespace unet
