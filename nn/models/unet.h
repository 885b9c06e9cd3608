#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "nn/layers/unet_blocks.h"
#include "nn/models/resnet.h"

namespace unet {

/// The network of fastai's `unet_learner`, with its parameter names, for inputs of any size.
class UNet : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands = 3;
    int64_t outputs = 2;
  };

  /// The prefixes of the encoder's and the last layer's parameters.
  static constexpr std::string_view kEncoder = "layers.0.";
  static constexpr std::string_view kHead = "layers.12.";
  /// The filter that reads the images' bands.
  static constexpr std::string_view kStem = "layers.0.0.weight";

  explicit UNet(const Options& options);

  /// The logits of normalised images.
  Tensor forward(const Tensor& images) const { return tail(body(images), images); }

  /// Everything up to half resolution.
  Tensor body(const Tensor& images) const;

  /// The full-resolution layers. They have no norm, and an output row depends on the input only two
  /// rows up and down, so they can run on a strip at a time.
  Tensor tail(Tensor features, const Tensor& images) const;

 private:
  int64_t deepest() const { return encoder_.channels(ResNet::kLevels - 1); }
  /// The channels that the decoder has at one of the encoder's levels.
  int64_t width(int level) const;
  Child<UnetBlock> make_block(int level);

  Child<ResNet> encoder_;
  Child<BatchNorm> bottom_bn_;
  Child<ConvLayer> widen_, narrow_;
  std::array<Child<UnetBlock>, ResNet::kLevels - 1> blocks_;  // From the deepest up.
  Child<ShuffleUpsample> upsample_;
  Child<ResBlock> refine_;
  Child<ConvLayer> head_;
};

}  // namespace unet
