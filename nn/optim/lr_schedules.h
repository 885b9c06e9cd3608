// A schedule gives the settings of each of a run's steps. Its `lr` has a rate for each group of
// parameters, of which the last also serves all later groups: {1e-3} is one rate for all.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/optimizer.h"

namespace unet {

using kernels::StepSettings;

struct Constant {
  std::vector<double> lr;
  double momentum = 0.9;
  double weight_decay = 0.01;

  StepSettings at(int64_t step = 0, int64_t steps = 1) const;
};

/// fastai's fit_one_cycle. The rate rises from lr / div to lr for a share `pct_start` of the steps,
/// and falls to lr / div_final, each on half a cosine. The momentum goes through `moms` likewise.
struct OneCycle {
  std::vector<double> lr;
  double pct_start = 0.25;
  double div = 25;
  double div_final = 1e5;
  std::array<double, 3> moms{0.95, 0.85, 0.95};
  double weight_decay = 0.01;

  StepSettings at(int64_t step, int64_t steps) const;
};

/// Rates from `low` to `high` in equal ratios: fastai's slice(low, high).
std::vector<double> spread_lr(double low, double high, int groups);

}  // namespace unet
