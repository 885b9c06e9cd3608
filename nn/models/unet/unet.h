#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include "kernels/resize_nearest.h"
#include "nn/models/network.h"

namespace unet {

/// The network of fastai's `unet_learner`.
class UNet final : public FastaiNetwork {
 public:
  explicit UNet(const Options& options);

  Tensor forward(const Tensor& images) const override;
  std::string_view head_prefix() const override { return "layers.12."; }

  /// Everything up to half resolution.
  Tensor body(const Tensor& images) const;

  /// The full-resolution layers, on some rows of that and of the images. See StreamedTail.
  Tensor tail(Tensor features, const Tensor& images, const kernels::NearestRows& rows) const;

  /// Whether a pass in this mode runs the tail in strips. Batch statistics rule that out.
  bool streams(Mode mode) const {
    return strategy().strip_rows > 0 && (norm_ != Norm::kBatch || mode == Mode::kEvaluate);
  }
  int64_t outputs() const { return outputs_; }

 private:
  /// The channels that the decoder has at one of the encoder's levels.
  int64_t width(int level) const;
  Child<UnetBlock> make_block(int level, DecoderOptions decoder);

  /// From the upsampled map with the images joined to it.
  Tensor finish(Tensor joined, const Tensor& images) const;

  Child<BatchNorm> bottom_bn_;
  Child<ConvLayer> widen_, narrow_;
  std::array<Child<UnetBlock>, ResNet::kLevels - 1> blocks_;  // From the deepest up.
  Child<ShuffleUpsample> upsample_;
  Child<ResBlock> refine_;
  Child<ConvLayer> head_;
  Norm norm_;
  int64_t outputs_;
  bool adds_input_;
};

}  // namespace unet
