#pragma once

#include <array>
#include <functional>
#include <memory>

#include "nn/models/encoders/encoder.h"

namespace unet {

struct ResNetOptions {
  std::array<int, 4> blocks;
  std::array<int64_t, 5> widths{64, 64, 128, 256, 512};  ///< The stem's, and each layer's.
  bool bottlenecks = false;  ///< The layers' maps then have four times their width.
  /// fastai's xresnet: the stem is three 3×3 convolutions, and shortcuts halve by a mean.
  bool resnet_d = false;
};

/// Makes torchvision's ResNet or fastai's xresnet for so many bands, with its children numbered as
/// fastai numbers them. Its maps are at 1/2 to 1/32 of the input's resolution.
std::function<std::unique_ptr<Encoder>(int64_t bands)> resnet(const ResNetOptions& options);

}  // namespace unet
