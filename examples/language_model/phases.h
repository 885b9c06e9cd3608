#pragma once

#include <unet/train.h>

#include <vector>

#include "commands.h"

namespace lm {

/// Epochs that make one cycle, from a fresh optimiser.
struct Phase {
  unet::Interval epochs;
  int frozen_groups = 0;
  unet::OneCycle schedule;
};

/// fastai's fit_one_cycle, or with frozen epochs its fine_tune. Throws InputError for a bad --lr.
std::vector<Phase> phases_of(const TrainOptions& options, int groups);

}  // namespace lm
