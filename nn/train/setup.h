#pragma once

#include <cstdint>
#include <vector>

#include "core/context.h"
#include "data/dataset.h"
#include "data/sampler.h"
#include "nn/metrics/metric.h"
#include "nn/optim/schedule.h"
#include "nn/train/monitor.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A run with every default resolved and its data checked. It is the same on every rank.
struct Setup {
  data::Dataset dataset;
  data::Sampler sampler;  ///< Of the training items.
  ModelInfo model;
  std::vector<Phase> phases;
  std::vector<Metric> metrics;
  Monitor monitor;
  uint64_t seed = 0;

  int64_t epochs() const {
    int64_t count = 0;
    for (const Phase& phase : phases) count += phase.epochs;
    return count;
  }

  /// Every validation item once, in order.
  std::vector<data::BatchIndices> valid_batches() const {
    const data::Sampler in_order{.items = std::ssize(dataset.valid),
                                 .batch_size = sampler.batch_size};
    return in_order.batches(0);
  }
};

}  // namespace unet
