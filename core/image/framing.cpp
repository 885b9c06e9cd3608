#include "core/image/framing.h"

#include <algorithm>

namespace unet {

Rect Framing::window(Extent image, double down, double across) const {
  if (mode == ResizeMode::kSquish) return Rect::all(image);
  Extent taken = size;
  if (mode != ResizeMode::kTile) {
    // In floating point like fastai, whose rounding now and then costs a pixel.
    const double by_height = static_cast<double>(image.h) / static_cast<double>(size.h);
    const double by_width = static_cast<double>(image.w) / static_cast<double>(size.w);
    const double factor =
        mode == ResizeMode::kCrop ? std::min(by_height, by_width) : std::max(by_height, by_width);
    const auto scaled = [&](int64_t side) {
      return std::max<int64_t>(static_cast<int64_t>(factor * static_cast<double>(side)), 1);
    };
    taken = {scaled(size.h), scaled(size.w)};
  }
  return {static_cast<int64_t>(down * static_cast<double>(image.h - taken.h)),
          static_cast<int64_t>(across * static_cast<double>(image.w - taken.w)), taken.h, taken.w};
}

int64_t tile_step(int64_t tile) {
  // Tiles a multiple of the encoder's stride apart sample the image in the same phase, and so
  // agree.
  constexpr int64_t kEncoderStride = 32;
  const int64_t step = tile - tile / 4;
  return step > kEncoderStride ? step - step % kEncoderStride : step;
}

std::vector<int64_t> tile_starts(int64_t length, int64_t tile) {
  const int64_t step = tile_step(tile);
  std::vector<int64_t> starts{0};
  while (starts.back() + tile < length)
    starts.push_back(std::min(starts.back() + step, length - tile));
  return starts;
}

}  // namespace unet
