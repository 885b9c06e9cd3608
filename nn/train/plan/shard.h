#pragma once

#include <memory>
#include <vector>
#include "core/row_partition.h"
#include "nn/train/run_config.h"

namespace unet {

/// Shards start on multiples of this many rows, so that every map down to 1/32 divides as they do.
inline constexpr int64_t kRowUnit = 32;

/// The shortest image that gives each rank a shard.
int64_t min_height_to_split(int ranks, LossKind loss);

/// What one rank does of a batch.
struct Shard {
  Interval images;
  std::shared_ptr<const RowPartition> partition;  ///< Null if it has them whole.
  /// Counted from its first image. Every rank has as many, so some may be empty.
  std::vector<Interval> micro_batches;

  static Shard of(const RunConfig& config, int rank, int ranks, int64_t batch_size);
  static Shard of(const RunConfig& config, const Communicator& ranks, int64_t batch_size) {
    return of(config, ranks.rank(), ranks.size(), batch_size);
  }
  /// The most images that any rank gets: rank 0's of a full batch.
  static int64_t max_images(const RunConfig& config, int ranks);
};

}  // namespace unet
