#include "nn/infer/model_runner.h"

#include <algorithm>
#include <cmath>
#include <vector>
#include "kernels/blend.h"
#include "kernels/conv.h"
#include "kernels/image_quality.h"
#include "kernels/packed_item.h"
#include "kernels/reduce_image.h"
#include "kernels/resize_image.h"
#include "kernels/upscale.h"

namespace unet {

ModelRunner::ModelRunner(Context& context, const ModelInfo& info, const Options& options)
    : context_(context),
      flips_(options.flips),
      model_(context, info, options.shared_weights),
      normalization_(info.normalization.on(context)),
      check_(context) {
  kernels::reserve_conv_workspace(context.stream());
}

Tensor ModelRunner::logits(std::span<const Frame> frames, Extent size) const {
  Stream& stream = context_.stream();
  const Shape shape{std::ssize(frames), size.h, size.w, normalization_.channels()};
  const Tensor images =
      Tensor::empty(context_, shape.with_extent(size * info().scale), context_.activation_dtype());
  if (info().scale == 1) {
    kernels::resize_images(stream, pack(frames, size).view(), normalization_.view(),
                           images.mutable_view());
  } else {
    const Tensor levels = Tensor::empty(context_, shape, DType::kF32);
    kernels::resize_images(stream, pack(frames, size).view(), {}, levels.mutable_view());
    kernels::upscale(stream, levels.view(), normalization_.view(), images.mutable_view());
  }
  return forward(images);
}

Tensor ModelRunner::logits(const Samples& images) const {
  if (info().scale == 1) {
    const Tensor input = converted(receive(context_, images), context_.activation_dtype());
    check_.add(input);
    return forward(input);
  }
  const Tensor large =
      Tensor::empty(context_, images.shape.with_extent(images.shape.extent() * info().scale),
                    context_.activation_dtype());
  {
    constexpr float kUnrounded = 0x1p30;
    const Tensor levels = receive(context_, images);
    check_.add(levels);
    kernels::to_levels(context_.stream(), levels.view(), normalization_.view(), kUnrounded,
                       levels.mutable_view());
    kernels::upscale(context_.stream(), levels.view(), normalization_.view(), large.mutable_view());
  }
  return forward(large);
}

// A far larger frame is reduced on the way, as the images of training are while they are decoded.
Tensor ModelRunner::pack(std::span<const Frame> frames, Extent size) const {
  const auto shown = [](const Frame& frame) {
    return frame.window.within(frame.levels.shape.extent());
  };
  const auto reduces = [&](const Frame& frame) { return is_far_larger(frame.window, size); };
  const auto shape_of = [&](const Frame& frame) {
    return frame.levels.shape.with_extent(reduces(frame) ? size : shown(frame).extent());
  };
  std::vector<int64_t> offsets{std::ssize(frames) * int64_t{sizeof(kernels::PackedItem)}};
  for (const Frame& frame : frames) {
    const Shape shape = shape_of(frame);
    offsets.push_back(offsets.back() +
                      round_up(shape.pixels() * shape.c * size_of(frame.levels.type), 2));
  }

  Stream& stream = context_.stream();
  Tensor packed = Tensor::empty(context_, Shape::vector(offsets.back()), DType::kU8);
  for (int64_t n = 0; n < std::ssize(frames); ++n) {
    const auto& [levels, window] = frames[n];
    const Samples place =
        Samples::interleaved(packed.view().data + offsets[n], levels.type, shape_of(frames[n]));
    kernels::PackedItem item{
        .image = offsets[n], .extent = place.shape.extent(), .wide = levels.type == Sample::kU16};
    if (reduces(frames[n])) {
      kernels::reduce_image(stream, Reachable(context_, levels).samples, window, place);
      item.window = Rect::all(size);
    } else {
      const Rect part = shown(frames[n]);
      kernels::copy_samples(stream, Reachable(context_, levels.part(part)).samples, place);
      item.window = {window.top - part.top, window.left - part.left, window.h, window.w};
    }
    kernels::put_item(stream, item, n, packed.mutable_view());
  }
  return packed;
}

Tensor ModelRunner::forward(const Tensor& images) const {
  if (!flips_) return model_.network().forward(images);
  Stream& stream = context_.stream();
  const int views = info().vertical_flips ? 4 : 2;
  Tensor mean;
  for (int view = 0; view < views; ++view) {
    const kernels::Flip how{.vertical = view >= 2, .horizontal = view % 2 == 1};
    const Tensor flipped = Tensor::empty(context_, images.shape(), images.dtype());
    kernels::flip(stream, images.view(), how, 1, {flipped.mutable_view(), GradMode::kOverwrite});
    const Tensor logits = converted(model_.network().forward(flipped), DType::kF32);
    if (view == 0) mean = Tensor::empty(context_, logits.shape(), DType::kF32);
    kernels::flip(stream, logits.view(), how, 1 / static_cast<float>(views),
                  {mean.mutable_view(), view == 0 ? GradMode::kOverwrite : GradMode::kAdd});
  }
  return mean;
}

}  // namespace unet
