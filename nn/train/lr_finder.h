#pragma once

#include <optional>
#include <span>
#include <vector>
#include "nn/train/observer.h"
#include "nn/train/trainer.h"

namespace unet {

struct LrFindResult {
  static constexpr int64_t kSteps = 100;
  static constexpr double kFirstLr = 1e-7;
  static constexpr double kDecades = 8;

  std::vector<double> rates;
  std::vector<double> losses;  ///< A moving average.
  std::optional<size_t> suggested;
};

/// fastai's `lr_find`: trains at a rate that grows by a constant factor, until the loss is four
/// times its least. Collective. It leaves the weights useless.
LrFindResult find_lr(Trainer& trainer, Observer& observer);

/// fastai's "valley": half way along the longest fall of the losses, leaving out the first ten and
/// the last five. Nothing if they never fall.
std::optional<size_t> find_valley(std::span<const double> losses);

}  // namespace unet
