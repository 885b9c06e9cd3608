#include "data/patches/staged_patches.h"

#include "core/span.h"
#include "kernels/volume/patches.h"

namespace unet::data {
namespace {

/// This rank's slab of so many patches, unwritten.
Tensor slab_of(const StagedPatches& staged, int64_t patches, int64_t channels, DType dtype) {
  Context& context = staged.packed.context();
  Index3 size = staged.size;
  if (staged.partition) size[0] = staged.partition->of(context.communicator().rank()).size();
  return Tensor::empty(context, volume_shape(patches, size, channels), dtype)
      .with_partition(staged.partition);
}

}  // namespace

Tensor StagedPatches::labels() const {
  Stream& stream = packed.context().stream();
  const Span span(stream, "augmenting");
  Tensor result = slab_of(*this, count, 1, DType::kU8);
  kernels::patch_labels(stream, packed.view(), {size, channels, 0, result.rows().first},
                        result.mutable_view());
  return result;
}

Tensor StagedPatches::images(Interval patches) const {
  Context& context = packed.context();
  const Span span(context.stream(), "augmenting");
  Tensor result = slab_of(*this, patches.size(), channels, context.activation_dtype());
  kernels::patch_images(context.stream(), packed.view(),
                        {size, channels, patches.first, result.rows().first}, augments,
                        result.mutable_view());
  return result;
}

}  // namespace unet::data
