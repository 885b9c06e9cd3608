#pragma once

#include <cstdint>
#include <vector>

#include "core/context.h"
#include "data/dataset.h"
#include "data/load/requests.h"
#include "data/load/sampler.h"
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"
#include "nn/models/memory_strategy.h"
#include "nn/optim/schedule.h"
#include "nn/train/monitor.h"
#include "nn/weights/model_file.h"

namespace unet {

/// What the ranks divide: a batch's images, or each image's rows.
enum class Parallel : uint8_t { kData, kSpatial };
template <>
inline constexpr std::array kNames<Parallel>{"data", "spatial"};

/// A run with every default resolved and its data checked. It is the same on every rank.
struct RunConfig {
  data::Dataset dataset;
  data::Sampler sampler;  ///< Of the training draws.
  data::AugmentationSet augmentations;
  std::vector<data::Request> valid_views;  ///< The validation images, or their tiles.
  LossKind loss = LossKind::kCrossEntropy;
  OwnLoss own_loss;  ///< Replaces that.
  double max_grad_norm = 0;
  std::vector<float> class_weights;  ///< Empty if all count alike.
  ModelInfo model;
  std::vector<Phase> phases;
  std::vector<Metric> metrics;
  Monitor monitor;
  uint64_t seed = 0;
  Parallel parallel = Parallel::kData;
  MemoryStrategy strategy;
  bool cuda_graphs = true;  ///< Steps, as graphs, where the device can.

  int64_t epochs() const {
    int64_t count = 0;
    for (const Phase& phase : phases) count += phase.epochs;
    return count;
  }

  /// Every validation view once, in order.
  std::vector<data::BatchIndices> valid_batches() const {
    const data::Sampler in_order{.items = std::ssize(valid_views),
                                 .batch_size = sampler.batch_size};
    return in_order.batches(0);
  }
};

}  // namespace unet
