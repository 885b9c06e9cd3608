#include "nn/optim/lr_schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.h"

namespace unet {
namespace {

double cosine(double from, double to, double position) {
  return from + (to - from) * (1 - std::cos(std::numbers::pi * position)) / 2;
}

}  // namespace

StepSettings Constant::at(int64_t /*step*/, int64_t /*steps*/) const {
  if (lr.empty() || lr.size() > kernels::kMaxParameterGroups) {
    throw Error("a schedule needs 1 to {} learning rates, and has {}", kernels::kMaxParameterGroups,
                lr.size());
  }
  StepSettings settings{.beta1 = momentum, .weight_decay = weight_decay};
  std::ranges::fill(settings.lr, lr.back());
  std::ranges::copy(lr, settings.lr);
  return settings;
}

StepSettings OneCycle::at(int64_t step, int64_t steps) const {
  const double x = static_cast<double>(step) / static_cast<double>(steps);
  const bool rising = x < pct_start;
  const double position = rising ? x / pct_start : (x - pct_start) / (1 - pct_start);
  const double share = rising ? cosine(1 / div, 1, position) : cosine(1, 1 / div_final, position);
  const double momentum = cosine(moms[rising ? 0 : 1], moms[rising ? 1 : 2], position);

  StepSettings settings = Constant{lr, momentum, weight_decay}.at();
  for (double& rate : settings.lr) rate *= share;
  return settings;
}

std::vector<double> spread_lr(double low, double high, int groups) {
  std::vector<double> rates(std::max(groups, 1), high);
  for (int group = 0; group < groups - 1; ++group)
    rates[group] = low * std::pow(high / low, group / (groups - 1.0));
  return rates;
}

}  // namespace unet
