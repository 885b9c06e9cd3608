#include "nn/infer/predictor.h"

#include "core/error.h"
#include "core/format.h"
#include "kernels/argmax.h"
#include "kernels/cast.h"
#include "kernels/resize_image.h"
#include "nn/weights/matching.h"

namespace unet {
namespace {

std::vector<float> channels_first(const Tensor& image) {
  const Tensor wide = Tensor::empty(image.context(), image.shape(), DType::kF32);
  kernels::cast(image.context().stream(), image.view(), wide.mutable_view());
  const std::vector<float> stored = wide.read<float>();

  const int64_t pixels = image.shape().pixels();
  std::vector<float> planes(pixels * image.channels());
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t c = 0; c < image.channels(); ++c) {
      planes[c * pixels + pixel] = stored[pixel * wide.view().pitch + c];
    }
  }
  return planes;
}

}  // namespace

Predictor::Predictor(Context& context, const SafetensorsReader& file)
    : context_(context),
      info_(read_model_info(file)),
      model_(info_.network()),
      store_(context, model_, ParameterStore::Use::kInference),
      normalization_(info_.normalization.on(context)) {
  const ModelMatch match = match_model(file, model_, info_.architecture);
  if (match.other_outputs != 0) {
    throw InputError("{}: corrupt: it names {} classes, but its last layer has {}", file.name(),
                     info_.classes.size(), match.other_outputs);
  }
  load_state(store_, 0, &file, match.keys);
}

Predictor::Result Predictor::predict(std::span<const uint8_t> pixels, Extent extent,
                                     bool keep_logits) const {
  const Tensor logits = model_.forward(network_input(pixels, extent));
  const Tensor labels = Tensor::empty(context_, {1, extent.h, extent.w, 1}, DType::kU8);
  kernels::argmax(context_.stream(), logits.view(), labels.mutable_view());
  return {labels.read<uint8_t>(), keep_logits ? channels_first(logits) : std::vector<float>()};
}

Tensor Predictor::network_input(std::span<const uint8_t> pixels, Extent extent) const {
  const int64_t bands = info_.normalization.bands();
  if (extent.h <= 0 || extent.w <= 0 || std::ssize(pixels) != extent.pixels() * bands) {
    throw InputError("predict: {} bytes are not an image of {} with {} bands", pixels.size(),
                     extent, bands);
  }
  constexpr int64_t kTable = sizeof(kernels::PackedItem);
  const kernels::PackedItem item{.image = {kTable, extent}};
  const Tensor packed =
      Tensor::empty(context_, Shape::vector(kTable + std::ssize(pixels)), DType::kU8);
  packed.slice(0, Shape::vector(kTable)).write(std::as_bytes(std::span(&item, 1)));
  packed.slice(kTable, Shape::vector(std::ssize(pixels))).write(std::as_bytes(pixels));

  Tensor images =
      Tensor::empty(context_, {1, info_.size.h, info_.size.w, bands}, context_.activation_dtype());
  kernels::resize_images(context_.stream(), packed.view(), normalization_.view(),
                         images.mutable_view());
  return images;
}

}  // namespace unet
