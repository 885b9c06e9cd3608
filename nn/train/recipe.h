#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"
#include "nn/models/network.h"

namespace unet {

/// What a program brings of its own to a run. Whatever it leaves empty is the library's.
struct Recipe {
  OwnNetwork network;
  OwnLoss loss;
  std::vector<OwnMetric> metrics;
  bool capturable_loss = false;  ///< As ModelTraits::capturable, of `loss`.
};

}  // namespace unet
