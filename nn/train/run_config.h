#pragma once

#include <memory>
#include <vector>

#include "core/row_partition.h"
#include "data/load/sampler.h"
#include "nn/train/monitor.h"
#include "nn/train/options.h"
#include "nn/train/training_set.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A run with every default resolved and its data checked. It is the same on every rank, and does
/// not change once it has been made.
struct RunConfig {
  /// As a user would type them, with every default spelled out.
  TrainOptions options;

  std::shared_ptr<const TrainingSet> data;
  data::Sampler sampler;      ///< Of the training draws.
  int64_t valid_samples = 0;  ///< Those that each epoch ends with.
  int64_t height = 0;         ///< The rows of a sample. Those of a patch are its slices.
  ModelInfo model;
  std::vector<Phase> phases;
  std::vector<Metric> metrics;
  Monitor monitor;

  // The network's traits, as far as the loss and the task allow.
  int64_t row_unit = 0;
  int64_t min_side = 1;
  int64_t min_batch = 1;
  bool capturable = false;
  bool cuts_exactly = false;  ///< With no batch norm, micro-batches change only the rounding.

  /// Takes the options, once the data has settled theirs, and with them the phases, the metrics and
  /// the monitor. `model` and `valid_samples` must have been set.
  void take_options(TrainOptions resolved);

  /// Those of the traits that say which sizes it takes.
  ModelTraits size_rules() const { return {.row_unit = row_unit, .min_side = min_side}; }
  int64_t epochs() const;
  /// Every validation sample once, in order.
  std::vector<data::BatchIndices> valid_batches() const;
  /// How so many ranks divide each sample; null if they do not.
  std::shared_ptr<const RowPartition> partition(int ranks) const;
};

}  // namespace unet
