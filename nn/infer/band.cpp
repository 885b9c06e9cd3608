#include "nn/infer/band.h"

#include <algorithm>
#include "core/context.h"
#include "kernels/cast.h"

namespace unet {

std::vector<uint8_t> Band::labels() const {
  const Tensor result = Tensor::empty(logits.context(), {1, extent.h, extent.w, 1}, DType::kU8);
  kernels::argmax(logits.context().stream(), logits.view(), stretch, result.mutable_view());
  return result.read<uint8_t>();
}

std::vector<float> Band::probabilities() const {
  const Tensor result =
      Tensor::empty(logits.context(), logits.shape().with_extent(extent), DType::kF32);
  kernels::probabilities(logits.context().stream(), logits.view(), stretch, result.mutable_view());
  return channels_first(result);
}

int64_t band_rows(int64_t width, int64_t classes) {
  constexpr int64_t kMostValues = int64_t{1} << 24;
  return std::max<int64_t>(kMostValues / (width * padded(classes)), 1);
}

void stretch_into_bands(const Tensor& logits, const Rect& window, Extent image,
                        const BandSink& sink) {
  const int64_t rows = band_rows(image.w, logits.channels());
  for (int64_t top = 0; top < image.h; top += rows) {
    sink({top,
          {std::min(rows, image.h - top), image.w},
          logits,
          {window.extent(), top - window.top, -window.left}});
  }
}

std::vector<float> channels_first(const Tensor& image) {
  Tensor wide = image;
  if (image.dtype() != DType::kF32) {
    wide = Tensor::empty(image.context(), image.shape(), DType::kF32);
    kernels::cast(image.context().stream(), image.view(), wide.mutable_view());
  }
  const std::vector<float> stored = wide.read<float>();
  const auto [pixels, channels] = std::pair(image.shape().pixels(), image.channels());
  std::vector<float> planes(pixels * channels);
  if (!image.context().device().runs_kernels()) return planes;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t c = 0; c < channels; ++c)
      planes[c * pixels + pixel] = stored[pixel * padded(channels) + c];
  }
  return planes;
}

}  // namespace unet
