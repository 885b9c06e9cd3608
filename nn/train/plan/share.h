#pragma once

#include <memory>
#include <vector>
#include "core/bands.h"
#include "nn/train/setup.h"

namespace unet {

/// Bands start on multiples of this many rows, so that every map down to 1/32 divides as they do.
inline constexpr int64_t kBandUnit = 32;

/// The shortest image that gives each rank a band.
int64_t least_height_to_split(int ranks, LossKind loss);

/// What one rank does of a batch.
struct Share {
  Interval images;
  std::shared_ptr<const Bands> bands;  ///< Null if it has them whole.
  /// Counted from its first image. Every rank has as many, so some may be empty.
  std::vector<Interval> micro_batches;

  static Share of(const Setup& setup, int rank, int ranks, int64_t batch_size);
  static Share of(const Setup& setup, const Communicator& ranks, int64_t batch_size) {
    return of(setup, ranks.rank(), ranks.size(), batch_size);
  }
  /// The most images that any rank gets: rank 0's of a full batch.
  static int64_t most_images(const Setup& setup, int ranks);
};

}  // namespace unet
