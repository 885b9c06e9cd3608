#include "nn/train/plan/share.h"

namespace unet {
namespace {

Interval images_of(const Setup& setup, int rank, int ranks, int64_t batch_size) {
  const Interval all{0, batch_size};
  return setup.parallel == Parallel::kSpatial ? all : all.part(rank, ranks);
}

}  // namespace

int64_t least_height_to_split(int ranks, LossKind loss) {
  return (ranks - 1) * kBandUnit + (loss == LossKind::kFeature ? Vgg16::kLeastSide : 1);
}

int64_t Share::most_images(const Setup& setup, int ranks) {
  return images_of(setup, 0, ranks, setup.sampler.batch_size).size();
}

Share Share::of(const Setup& setup, int rank, int ranks, int64_t batch_size) {
  Share share{images_of(setup, rank, ranks, batch_size)};
  if (setup.parallel == Parallel::kSpatial && ranks > 1)
    share.bands = Bands::even(setup.model.framing.size.h, ranks, kBandUnit);

  // A short batch is cut into fewer pieces, and not into smaller ones.
  const int64_t count =
      ceil_div(setup.savings.micro_batches * images_of(setup, 0, ranks, batch_size).size(),
               most_images(setup, ranks));
  for (int64_t i = 0; i < count; ++i)
    share.micro_batches.push_back(Interval{0, share.images.size()}.part(i, count));
  return share;
}

}  // namespace unet
