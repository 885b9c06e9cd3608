#pragma once

#include <cstdint>
#include <vector>

namespace unet::data {

/// Indices of items.
using BatchIndices = std::vector<int64_t>;

/// Which items make up each step. It is a function of the seed and the epoch, so every rank works
/// out the same batches, and a resumed run needs to know only where it stopped.
struct Sampler {
  int64_t items = 0;
  int64_t batch_size = 1;  ///< Over all ranks.
  bool shuffle = false;
  uint64_t seed = 0;
  int64_t fixed_steps = 0;  ///< If not 0, the epochs are cut from endless passes over the items.

  /// As in fastai, a short last batch is dropped if the items are shuffled, and kept if not.
  int64_t steps() const;
  std::vector<BatchIndices> batches(int64_t epoch) const;
};

/// One rank's run of a batch. Shares differ by at most one item, the first ranks getting more.
BatchIndices share_of(const BatchIndices& batch, int rank, int ranks);

}  // namespace unet::data
