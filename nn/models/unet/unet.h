#pragma once

#include <deque>

#include "nn/models/network.h"
#include "nn/models/unet/blocks.h"

namespace unet {

/// The network of fastai's `unet_learner`. On an encoder whose first map is at 1/4, it gets the
/// rest of the way by nearest neighbours.
class UNet final : public Network, private Streamable {
 public:
  explicit UNet(const Options& options);

  Tensor forward(const Tensor& images) const override;
  std::optional<OpenHead> forward_to_head(const Tensor& images) const override;
  ModelTraits traits() const override;

 private:
  Tensor body(const Tensor& images) const override;
  Tensor tail(Tensor features, const Tensor& images,
              const kernels::NearestRows& rows) const override;
  int64_t tail_reach() const override { return 2; }  // Two 3×3 convolutions.
  int64_t out_channels() const override { return outputs_; }
  bool streams_in(Mode mode) const override {
    return decoder_.norm != Norm::kBatch || mode == Mode::kEvaluate;
  }

  /// The channels that the decoder has at one of the encoder's levels.
  int64_t width(int level) const;
  int deepest() const { return static_cast<int>(features_.size()) - 1; }
  /// fastai's name for the layer that lies so many places after the decoder's blocks.
  std::string after_blocks(int places) const;
  std::deque<Child<UnetBlock>> make_blocks();
  /// The body's map, upsampled, with the images joined to it.
  Tensor joined(const Tensor& images) const;
  Tensor finish(Tensor x, const Tensor& images) const;

  DecoderOptions decoder_;
  int64_t outputs_;
  bool adds_input_;
  const Encoder& encoder_;
  std::vector<FeatureInfo> features_;
  Child<BatchNorm> bottom_bn_;
  Child<ConvLayer> widen_, narrow_;
  std::deque<Child<UnetBlock>> blocks_;  // From the deepest up.
  Child<ShuffleUpsample> upsample_;
  Child<ResBlock> refine_;
  Child<ConvLayer> head_;
};

}  // namespace unet
