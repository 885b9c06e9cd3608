#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/named.h"
#include "kernels/optimizer.h"

namespace unet {

enum class ScheduleKind : uint8_t { kFineTune, kOneCycle, kConstant, kPoly };

template <>
inline constexpr std::array kNames<ScheduleKind>{"fine-tune", "one-cycle", "constant", "poly"};

/// A rate for each parameter group, from the first layers to the decoder.
using GroupLrs = std::array<double, kernels::kParameterGroups>;

/// One rate for all layers, or a spread as fastai's `slice` makes it.
struct LearningRate {
  double high = 0;
  std::optional<double> low;
  bool spread = false;  ///< Without `low`, the encoder gets a tenth of `high`.

  GroupLrs by_group() const;
};

/// A run of epochs that starts with a fresh optimiser.
struct Phase {
  /// The rate rises from peak / divisor for a share `warm_up` of the steps and then falls to
  /// peak / 1e5, both on half a cosine, while β₁ does the opposite between 0.95 and 0.85.
  struct Cycle {
    double warm_up;
    double divisor;
  };

  int64_t epochs = 0;
  bool frozen = false;
  GroupLrs peak{};
  std::optional<Cycle> cycle;  ///< Without it or `poly`, the rate stays at its peak.
  double weight_decay = 0;
  bool poly = false;  ///< As in nnU-Net, each epoch's rate is peak × (1 − epoch / epochs)^0.9.

  kernels::StepSettings at(int64_t step, int64_t steps) const;
};

/// What is left unset takes fastai's default for the kind.
struct ScheduleOptions {
  ScheduleKind kind = ScheduleKind::kOneCycle;
  int64_t epochs = 10;
  int64_t freeze_epochs = 1;  ///< Of kFineTune.
  bool freeze = false;        ///< Of the others.
  std::optional<LearningRate> lr;
  std::optional<double> pct_start;
  double weight_decay = 0.01;

  double default_lr() const { return kind == ScheduleKind::kFineTune ? 2e-3 : 1e-3; }
  double default_pct_start() const { return kind == ScheduleKind::kFineTune ? 0.3 : 0.25; }
};

/// The phases that have epochs. Throws InputError if the options contradict each other.
std::vector<Phase> make_phases(const ScheduleOptions& options);

}  // namespace unet
