// What a training loop of your own is made of, beside the tensors, layers and losses of nn.h.
// docs/reference.md lists the names that stay; whatever else these headers declare is internal.
#pragma once

#include "core/file.h"
#include "nn/layers/embedding.h"
#include "nn/layers/linear.h"
#include "nn/layers/lstm.h"
#include "nn/layers/tensor_io.h"
#include "nn/ops/activation.h"
#include "nn/ops/dropout.h"
#include "nn/ops/linear.h"
#include "nn/ops/sequence/embedding.h"
#include "nn/ops/sequence/slicing.h"
#include "nn/optim/adam.h"
#include "nn/optim/lr_schedules.h"
#include "nn/optim/sgd.h"
#include "nn/optim/stepper.h"
#include "nn/train/checkpoint/run_folder.h"
#include "tools/cpp/checkpointer.h"
#include "tools/cpp/nn.h"
#include "tools/cpp/rank.h"
#include "tools/cpp/state_dict.h"
