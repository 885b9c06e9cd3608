#include "data/load/staged_batch.h"

#include "core/span.h"
#include "data/load/packer.h"
#include "data/targets/targets.h"
#include "kernels/augment.h"
#include "kernels/resize_image.h"
#include "kernels/upscale.h"

namespace unet::data {

StagedBatch::StagedBatch(const Dataset& dataset, Contents contents)
    : dataset_(dataset), contents_(std::move(contents)), context_(contents_.packed.context()) {
  const Span span(context_.stream(), "resizing and augmenting");
  labels_ = targets_of(dataset.task).unpack_labels(*this);
}

ConstView StagedBatch::header() const {
  const int64_t start = Packer::table_bytes(size());
  return contents_.packed.slice(start, Shape::vector(contents_.packed.channels() - start)).view();
}

Tensor StagedBatch::shard(int64_t images, int64_t channels, DType dtype) const {
  const auto& partition = contents_.partition;
  const int64_t rows =
      partition ? partition->of(context_.communicator().rank()).size() : contents_.shape.h;
  return Tensor::empty(context_, {images, rows, contents_.shape.w, channels}, dtype)
      .with_partition(partition);
}

kernels::BatchPart StagedBatch::place_of(const Tensor& shard, int64_t first_item) const {
  return {first_item, shard.rows().first, contents_.shape.h};
}

Tensor StagedBatch::make_labels(ConstView packed, LabelKernel kernel) const {
  Tensor labels = shard(size(), 1, DType::kU8);
  kernel(context_.stream(), packed, labels.mutable_view(), place_of(labels, 0));
  return labels;
}

Tensor StagedBatch::make_class_bits(Interval images, int64_t bytes) const {
  Tensor bits = shard(images.size(), bytes, DType::kU8);
  kernels::augment_class_bits(context_.stream(), inputs(), bits.mutable_view(),
                              place_of(bits, images.first));
  return bits;
}

Batch StagedBatch::part(Interval images) const {
  const Span span(context_.stream(), "resizing and augmenting");
  Batch batch{make_images(inputs(), images, dataset_.stats.scale), labels_.images(images)};
  targets_of(dataset_.task).unpack(*this, images, batch);
  return batch;
}

Tensor StagedBatch::make_images(ConstView packed, Interval images, int64_t scale) const {
  Stream& stream = context_.stream();
  const ConstView normalization = contents_.normalization.view();
  const Shape whole = contents_.shape.with_batch(images.size());
  Tensor result = shard(whole.n, whole.c, context_.activation_dtype());
  const kernels::BatchPart place = place_of(result, images.first);

  Tensor levels;
  const auto resize_to = [&](Extent size) {
    levels = Tensor::empty(context_, whole.with_extent(size), DType::kF32);
    kernels::resize_images(stream, packed, {}, levels.mutable_view(), {images.first});
  };
  if (scale > 1) resize_to(whole.extent() / scale);

  if (!contents_.augments) {
    if (scale > 1) {
      kernels::upscale(stream, levels.view(), normalization, result.mutable_view(), place.top);
    } else {
      kernels::resize_images(stream, packed, normalization, result.mutable_view(), place);
    }
    return result;
  }
  if (!contents_.partition && scale > 1) {
    const Tensor small = std::exchange(levels, Tensor::empty(context_, whole, DType::kF32));
    kernels::upscale(stream, small.view(), {}, levels.mutable_view());
  } else if (!contents_.partition) {
    resize_to(whole.extent());
  }
  kernels::augment(stream, packed, levels.view(), normalization, result.mutable_view(), place);
  return result;
}

}  // namespace unet::data
