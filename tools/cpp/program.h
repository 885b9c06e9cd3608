// The tools as functions, for a program that brings its own network, loss or metrics.
#pragma once

#include "nn/train/recipe.h"
#include "tools/cpp/released.h"

namespace unet {

// Each is the whole of a `main`: it takes the tool's options, prints as the tool does, and returns
// the exit status.

/// unet_train, without the options that the recipe settles. For further ranks it starts the program
/// again with the same arguments, so that must come here again.
int train_main(int argc, char** argv, const Recipe& recipe = {});

/// unet_predict, unet_eval and unet_export, which then also open models of the recipe's network.
int predict_main(int argc, char** argv, const Recipe& recipe = {});
int eval_main(int argc, char** argv, const Recipe& recipe = {});
int export_main(int argc, char** argv, const Recipe& recipe = {});

}  // namespace unet
