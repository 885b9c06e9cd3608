#pragma once

#include <array>
#include <functional>
#include <memory>

#include "nn/models/encoders/encoder.h"

namespace unet {

struct ConvNeXtOptions {
  std::array<int, 4> blocks;
  int64_t width;          ///< Of the first stage. Each further one doubles it.
  bool conv_mlp = false;  ///< Files have the blocks' linear layers as 1×1 convolutions.
};

/// Makes timm's ConvNeXt for so many bands. Its maps are at 1/4 to 1/32 of the input's resolution,
/// rounded down.
std::function<std::unique_ptr<Encoder>(int64_t bands)> convnext(const ConvNeXtOptions& options);

}  // namespace unet
