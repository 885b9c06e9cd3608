#include "nn/infer/predictor.h"

#include <algorithm>
#include <cmath>
#include <vector>
#include "kernels/blend.h"
#include "kernels/conv.h"
#include "kernels/image_quality.h"
#include "kernels/packed_item.h"
#include "kernels/resize_image.h"
#include "kernels/upscale.h"

namespace unet {

Predictor::Predictor(Context& context, const ModelInfo& info, const Options& options)
    : context_(context),
      flips_(options.flips),
      model_(context, info, options.shared_weights),
      normalization_(info.normalization.on(context)) {
  kernels::reserve_conv_workspace(context.stream());
}

Tensor Predictor::logits(std::span<const Frame> frames, Extent size) const {
  Stream& stream = context_.stream();
  const Shape shape{std::ssize(frames), size.h, size.w, normalization_.channels()};
  const Tensor images =
      Tensor::empty(context_, shape.with_extent(size * info().scale), context_.activation_dtype());
  if (info().scale == 1) {
    kernels::resize_images(stream, pack(frames).view(), normalization_.view(),
                           images.mutable_view());
  } else {
    const Tensor levels = Tensor::empty(context_, shape, DType::kF32);
    kernels::resize_images(stream, pack(frames).view(), {}, levels.mutable_view());
    kernels::upscale(stream, levels.view(), normalization_.view(), images.mutable_view());
  }
  return forward(images);
}

Tensor Predictor::logits(const Samples& images) const {
  if (info().scale == 1) {
    const Tensor input = converted(receive(context_, images), context_.activation_dtype());
    return forward(input);
  }
  const Tensor large =
      Tensor::empty(context_, images.shape.with_extent(images.shape.extent() * info().scale),
                    context_.activation_dtype());
  {
    constexpr float kUnrounded = 0x1p30;
    const Tensor levels = receive(context_, images);
    kernels::to_levels(context_.stream(), levels.view(), normalization_.view(), kUnrounded,
                       levels.mutable_view());
    kernels::upscale(context_.stream(), levels.view(), normalization_.view(), large.mutable_view());
  }
  return forward(large);
}

Tensor Predictor::pack(std::span<const Frame> frames) const {
  const auto shown = [](const Frame& frame) {
    return frame.window.within(frame.levels.shape.extent());
  };
  std::vector<int64_t> offsets{std::ssize(frames) * int64_t{sizeof(kernels::PackedItem)}};
  for (const Frame& frame : frames)
    offsets.push_back(
        offsets.back() +
        round_up(shown(frame).extent().pixels() * frame.levels.shape.c * size_of(frame.levels.type),
                 2));

  Tensor packed = Tensor::empty(context_, Shape::vector(offsets.back()), DType::kU8);
  for (int64_t n = 0; n < std::ssize(frames); ++n) {
    const auto& [levels, window] = frames[n];
    const Rect part = shown(frames[n]);
    const Reachable source(context_, levels.part(part));
    kernels::copy_samples(
        context_.stream(), source.samples,
        Samples::interleaved(packed.view().data + offsets[n], levels.type, source.samples.shape));
    kernels::put_item(
        context_.stream(),
        {.image = offsets[n],
         .extent = part.extent(),
         .wide = levels.type == Sample::kU16,
         .window = {window.top - part.top, window.left - part.left, window.h, window.w}},
        n, packed.mutable_view());
  }
  return packed;
}

Tensor Predictor::forward(const Tensor& images) const {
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

int64_t default_batch_size(Extent size, Backend backend) {
  const int64_t pixels = int64_t{1} << (backend == Backend::kCpu ? 17 : 21);
  return std::clamp<int64_t>(pixels / size.pixels(), 1, 16);
}

Framing whole_framing(const ModelInfo& model, Extent image) {
  const Framing& training = model.framing;
  if (training.mode != ResizeMode::kCrop || model.task == Task::kClassify) return training;
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const double factor = std::max(ratio(training.size.h, image.h), ratio(training.size.w, image.w));
  return {{std::llround(factor * static_cast<double>(image.h)),
           std::llround(factor * static_cast<double>(image.w))}};
}

}  // namespace unet
