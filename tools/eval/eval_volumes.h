#pragma once

#include <vector>

#include "tools/eval/eval.h"
#include "tools/eval/eval_models.h"

namespace unet::tools {

/// evaluate(), for models of volumes.
int evaluate_volumes(const EvalArguments& arguments, Split split, std::vector<EvalModel> models);

}  // namespace unet::tools
