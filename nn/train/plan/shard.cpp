#include "nn/train/plan/shard.h"

namespace unet {
namespace {

Interval images_of(const RunConfig& config, int rank, int ranks, int64_t batch_size) {
  const Interval all{0, batch_size};
  return config.parallel == Parallel::kSpatial ? all : all.part(rank, ranks);
}

}  // namespace

int64_t min_height_to_split(int ranks, LossKind loss) {
  return (ranks - 1) * kRowUnit + (loss == LossKind::kFeature ? Vgg16::kMinSide : 1);
}

int64_t Shard::max_images(const RunConfig& config, int ranks) {
  return images_of(config, 0, ranks, config.sampler.batch_size).size();
}

Shard Shard::of(const RunConfig& config, int rank, int ranks, int64_t batch_size) {
  Shard shard{images_of(config, rank, ranks, batch_size)};
  if (config.parallel == Parallel::kSpatial && ranks > 1)
    shard.partition = RowPartition::even(config.model.framing.size.h, ranks, kRowUnit);

  // A short batch is cut into fewer pieces, and not into smaller ones.
  const int64_t count =
      ceil_div(config.strategy.micro_batches * images_of(config, 0, ranks, batch_size).size(),
               max_images(config, ranks));
  for (int64_t i = 0; i < count; ++i)
    shard.micro_batches.push_back(Interval{0, shard.images.size()}.part(i, count));
  return shard;
}

}  // namespace unet
