#pragma once

#include <memory>
#include <vector>

#include "core/notice.h"
#include "core/row_partition.h"
#include "data/dataset.h"
#include "data/load/requests.h"
#include "data/load/sampler.h"
#include "nn/train/monitor.h"
#include "nn/train/options.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A run with every default resolved and its data checked. It is the same on every rank, and does
/// not change once it has been made.
struct RunConfig {
  /// As a user would type them, with every default spelled out.
  TrainOptions options;

  data::Dataset dataset;
  data::Sampler sampler;                      ///< Of the training draws.
  std::vector<data::Request> valid_requests;  ///< The validation images, or their tiles.
  ModelInfo model;
  Loss::Options loss;
  std::vector<Phase> phases;
  std::vector<Metric> metrics;
  Monitor monitor;

  // The network's traits, as far as the loss and the task allow.
  int64_t row_unit = 0;
  int64_t min_side = 1;
  int64_t min_batch = 1;
  bool capturable = false;

  /// Those of them that say which sizes it takes.
  ModelTraits size_rules() const { return {.row_unit = row_unit, .min_side = min_side}; }
  int64_t epochs() const;
  /// A validation request's image, and for a tile its place.
  std::string request_name(int64_t which) const;
  /// Every validation request once, in order.
  std::vector<data::BatchIndices> valid_batches() const;
  /// How so many ranks divide each image; null if they do not.
  std::shared_ptr<const RowPartition> partition(int ranks) const;
};

/// `options` are from with_defaults(), with the device's precision, and `dataset` has been scanned.
/// Throws InputError if the options do not suit the data.
RunConfig resolve(TrainOptions options, data::Dataset dataset, int ranks, const Notice& warn);

}  // namespace unet
