#include "data/load/sampler.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "core/shape.h"

namespace unet::data {

int64_t Sampler::steps() const {
  if (fixed_steps > 0) return fixed_steps;
  return shuffle ? items / batch_size : ceil_div(items, batch_size);
}

std::vector<BatchIndices> Sampler::batches(int64_t epoch) const {
  // Positions in the passes laid end to end. An ordinary epoch starts a pass of its own.
  const int64_t length = steps() * batch_size;
  const int64_t first = epoch * (fixed_steps > 0 ? length : items);
  const int64_t last = first + (fixed_steps > 0 ? length : std::min(length, items));

  std::vector<BatchIndices> result(steps());
  std::vector<int64_t> order(items);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t position = first; position < last; ++position) {
    if (shuffle && (position == first || position % items == 0)) {
      order = Random(seed).fork("shuffle").fork(position / items).permutation(items);
    }
    result[(position - first) / batch_size].push_back(order[position % items]);
  }
  return result;
}

BatchIndices share_of(const BatchIndices& batch, int rank, int ranks) {
  const Interval share = Interval{0, std::ssize(batch)}.part(rank, ranks);
  return {batch.begin() + share.first, batch.begin() + share.end};
}

}  // namespace unet::data
