#pragma once

#include <functional>
#include <memory>

#include "nn/models/encoders/encoder.h"

namespace unet {

/// Multiples of B0's channels and blocks.
struct EfficientNetOptions {
  double width = 1;
  double depth = 1;
};

/// Makes timm's EfficientNet for so many bands, with symmetric padding. Its maps are at 1/2 to 1/32
/// of the input's resolution.
std::function<std::unique_ptr<Encoder>(int64_t bands)> efficientnet(
    const EfficientNetOptions& options);

}  // namespace unet
