#include "nn/infer/predictor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>
#include "core/error.h"
#include "kernels/blend.h"
#include "kernels/cast.h"
#include "kernels/packed_item.h"
#include "kernels/resize_image.h"
#include "kernels/upscale.h"
#include "nn/weights/matching.h"
#include "nn/weights/state.h"

namespace unet {

Predictor::Predictor(Context& context, ModelInfo info, bool flips)
    : context_(context),
      info_(std::move(info)),
      flips_(flips),
      model_(Network::make(info_.network())),
      store_(context, *model_, ParameterStore::Use::kInference),
      normalization_(info_.normalization.on(context)) {}

Predictor::Predictor(Context& context, const SafetensorsReader& file, bool flips)
    : Predictor(context, read_model_info(file), flips) {
  const ModelMatch match = match_model(file, *model_, info_.architecture);
  if (match.other_outputs != 0) {
    throw InputError("{}: corrupt: it names {} classes, but its last layer has {}", file.name(),
                     info_.classes.size(), match.other_outputs);
  }
  load_state(store_, 0, &file, match.keys);
}

Tensor Predictor::logits(std::span<const Frame> frames, Extent size) const {
  const Tensor images = network_input(frames, size);
  return flips_ ? mean_over_flips(images) : model_->forward(images);
}

Tensor Predictor::network_input(std::span<const Frame> frames, Extent size) const {
  const int64_t bands = info_.normalization.bands();
  std::vector<std::byte> bytes(frames.size() * sizeof(kernels::PackedItem));
  for (size_t n = 0; n < frames.size(); ++n) {
    const Frame& frame = frames[n];
    const Rect& window = frame.window;
    const Rect part = window.within(frame.extent);
    const kernels::PackedItem item{
        .image = std::ssize(bytes),
        .extent = part.extent(),
        .wide = frame.wide,
        .window = {window.top - part.top, window.left - part.left, window.h, window.w}};
    std::memcpy(&bytes[n * sizeof item], &item, sizeof item);
    const int64_t pixel_bytes = bands * (frame.wide ? 2 : 1);
    for (int64_t y = part.top; y < part.top + part.h; ++y) {
      const std::byte* row = frame.levels + y * frame.row_bytes + part.left * pixel_bytes;
      bytes.insert(bytes.end(), row, row + part.w * pixel_bytes);
    }
    bytes.resize(round_up(std::ssize(bytes), 2));
  }
  const Shape shape{std::ssize(frames), size.h, size.w, bands};
  Tensor images =
      Tensor::empty(context_, shape.with_extent(size * info_.scale), context_.activation_dtype());
  const Tensor packed = Tensor::empty(context_, Shape::vector(std::ssize(bytes)), DType::kU8);
  packed.write(bytes);
  if (info_.scale == 1) {
    kernels::resize_images(context_.stream(), packed.view(), normalization_.view(),
                           images.mutable_view());
    return images;
  }
  const Tensor levels = Tensor::empty(context_, shape, DType::kF32);
  kernels::resize_images(context_.stream(), packed.view(), {}, levels.mutable_view());
  kernels::upscale(context_.stream(), levels.view(), normalization_.view(), images.mutable_view());
  return images;
}

Tensor Predictor::mean_over_flips(const Tensor& images) const {
  Stream& stream = context_.stream();
  const int views = info_.any_way_up ? 4 : 2;
  Tensor mean;
  for (int view = 0; view < views; ++view) {
    const kernels::Flip how{.vertical = view >= 2, .horizontal = view % 2 == 1};
    const Tensor flipped = Tensor::empty(context_, images.shape(), images.dtype());
    kernels::flip(stream, images.view(), how, 1, {flipped.mutable_view(), GradMode::kOverwrite});
    const Tensor logits = model_->forward(flipped);
    if (view == 0) mean = Tensor::empty(context_, logits.shape(), DType::kF32);
    const Tensor wide = Tensor::empty(context_, logits.shape(), DType::kF32);
    kernels::cast(stream, logits.view(), wide.mutable_view());
    kernels::flip(stream, wide.view(), how, 1 / static_cast<float>(views),
                  {mean.mutable_view(), view == 0 ? GradMode::kOverwrite : GradMode::kAdd});
  }
  return mean;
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
