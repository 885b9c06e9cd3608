#include "nn/train/plan/shard.h"

namespace unet {

Shard Shard::of(const RunConfig& config, int rank, int ranks, int64_t batch_size) {
  const Interval all{0, batch_size};
  const auto partition = config.partition(ranks);
  return {partition ? all : all.part(rank, ranks), partition};
}

std::vector<Interval> micro_batches_of(const RunConfig& config, int64_t count, int rank, int ranks,
                                       int64_t batch_size) {
  const auto images_of = [&](int one) {
    return Shard::of(config, one, ranks, batch_size).images.size();
  };
  // A short batch is cut into fewer pieces, and not into smaller ones.
  std::vector<Interval> pieces(ceil_div(count * images_of(0), Shard::max_images(config, ranks)));
  for (int64_t i = 0; i < std::ssize(pieces); ++i)
    pieces[i] = Interval{0, images_of(rank)}.part(i, std::ssize(pieces));
  return pieces;
}

}  // namespace unet
