#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace unet {

/// An encoder that `--arch` can name.
struct Architecture {
  std::string_view name;
  int64_t stem_channels;
  std::array<int64_t, 4> stage_channels;
  std::array<int, 4> stage_blocks;
  std::string_view hub_weights;  ///< Its ImageNet weights, or empty.
  bool bottlenecks = false;
  /// An xresnet: its stem is three 3×3 convolutions, and its shortcuts halve by a mean.
  bool resnet_d = false;
};

std::span<const Architecture> architectures();

/// Throws InputError, with the known names, if there is none.
const Architecture& architecture_named(std::string_view name);

}  // namespace unet
