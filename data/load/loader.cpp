#include "data/load/loader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/image/canvas.h"
#include "kernels/cast.h"

namespace unet::data {

Loader::Loader(Context& context, const Dataset& dataset, int64_t max_items)
    : context_(context),
      dataset_(dataset),
      packer_(dataset),
      normalization_(dataset.stats.normalization.on(context)),
      batches_(context, {packer_.capacity(max_items), max_items}) {}

void Loader::start(Pass pass) {
  augments_ = pass.augments;
  batches_.start(pass.batches,
                 [this, of = std::move(pass.requests)](int64_t batch, std::byte* memory) {
                   const std::vector<Request> requests = of(batch);
                   Packer::BatchLayout layout = packer_.lay_out(requests, memory);
                   return ReadAhead::Reading{std::ssize(requests), std::move(layout.jobs),
                                             [bytes = layout.bytes] { return bytes; }};
                 });
}

StagedBatch::Contents Loader::send(Extent size, std::shared_ptr<const RowPartition> partition) {
  const auto [packed, items] = batches_.send();
  const Shape shape{items, size.h, size.w, dataset_.stats.format.bands};
  return {packed, normalization_, shape, std::move(partition), augments_};
}

Raster picture_of(const Tensor& images, int64_t n, const Normalization& normalization) {
  const Shape shape = images.shape().with_batch(1);
  const Tensor wide = Tensor::empty(images.context(), shape, DType::kF32);
  kernels::cast(images.context().stream(), images.view().part(n * shape.pixels(), shape),
                wide.mutable_view());
  const std::vector<float> stored = wide.read<float>();

  Raster levels{{shape.extent(), shape.c}};
  for (int64_t i = 0; i < std::ssize(levels.pixels); ++i) {
    const int64_t band = i % shape.c;
    const float level =
        stored[i / shape.c * wide.view().pitch + band] * normalization.deviation[band] +
        normalization.mean[band];
    levels.pixels[i] = static_cast<std::byte>(std::lround(255 * std::clamp(level, 0.0F, 1.0F)));
  }
  return Raster::read(*to_picture(rows_of(std::move(levels))));
}

}  // namespace unet::data
