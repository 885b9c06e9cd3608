#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include "nn/models/network.h"

namespace unet {

/// The network of fastai's `unet_learner`.
class UNet final : public Network {
 public:
  explicit UNet(const Options& options);

  using Network::forward;
  Tensor forward(const Tensor& images, const Tensor& /*seeds*/) const override {
    return tail(body(images), images);
  }
  std::string_view head_prefix() const override { return "layers.12."; }

  /// Everything up to half resolution.
  Tensor body(const Tensor& images) const;

  /// The full-resolution layers. Without batch norm, an output row depends on the input only two
  /// rows up and down, so they can run on a strip at a time.
  Tensor tail(Tensor features, const Tensor& images) const;

 private:
  /// The channels that the decoder has at one of the encoder's levels.
  int64_t width(int level) const;
  Child<UnetBlock> make_block(int level, DecoderOptions decoder);

  Child<BatchNorm> bottom_bn_;
  Child<ConvLayer> widen_, narrow_;
  std::array<Child<UnetBlock>, ResNet::kLevels - 1> blocks_;  // From the deepest up.
  Child<ShuffleUpsample> upsample_;
  Child<ResBlock> refine_;
  Child<ConvLayer> head_;
  bool adds_input_;
};

}  // namespace unet
