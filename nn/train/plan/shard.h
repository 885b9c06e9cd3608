#pragma once

#include <memory>
#include <vector>

#include "core/row_partition.h"
#include "nn/train/run_config.h"

namespace unet {

/// What one rank does of a batch.
struct Shard {
  Interval images;
  std::shared_ptr<const RowPartition> partition;  ///< Null if it has them whole.

  static Shard of(const RunConfig& config, int rank, int ranks, int64_t batch_size);
  /// The most images that any rank gets: rank 0's of a full batch.
  static int64_t max_images(const RunConfig& config, int ranks) {
    return of(config, 0, ranks, config.sampler.batch_size).images.size();
  }
};

/// A rank's micro-batches, counted from its first image, if a full batch has `count` of them. Every
/// rank has as many, so some may be empty.
std::vector<Interval> micro_batches_of(const RunConfig& config, int64_t count, int rank, int ranks,
                                       int64_t batch_size);

}  // namespace unet
