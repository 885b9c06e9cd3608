#pragma once

#include <deque>

#include "nn/models/network.h"

namespace unet {

/// The `Unet` of segmentation_models.pytorch, with its default options.
class SmpUNet final : public Network, private Streamable {
 public:
  explicit SmpUNet(const Options& options);

  Tensor forward(const Tensor& images) const override;
  ModelTraits traits() const override;

 private:
  /// Enlarging, and then twice a convolution, a batch norm and a ReLU.
  class Block : public Module {
   public:
    struct Options {
      int64_t in_channels;
      int64_t out_channels;
    };

    explicit Block(const Options& options);
    /// To the skip's size, and joined with it.
    Tensor forward(Tensor x, const Tensor& skip) const;
    /// Without a skip, to the images' size over `stride`.
    Tensor forward(Tensor x, const Tensor& images, int64_t stride) const;
    /// Of a map that has been enlarged.
    Tensor mix(Tensor x) const;

   private:
    Child<Conv> first_;
    Child<BatchNorm> first_norm_;
    Child<Conv> second_;
    Child<BatchNorm> second_norm_;
  };

  Tensor body(const Tensor& images) const override;
  Tensor tail(Tensor features, const Tensor& images,
              const kernels::NearestRows& rows) const override;
  int64_t tail_reach() const override { return 3; }  // Three 3×3 convolutions.
  int64_t out_channels() const override { return outputs_; }
  bool streams_in(Mode mode) const override { return mode == Mode::kEvaluate; }

  const Encoder& adopt_encoder(std::unique_ptr<Encoder> encoder);
  std::deque<Child<Block>> make_blocks();
  Tensor head(const Tensor& x, const Tensor& images) const;

  int64_t outputs_;
  bool adds_input_;
  const Encoder& encoder_;
  std::deque<Child<Block>> blocks_;  // From the deepest up, each at twice the resolution.
  Child<Conv> head_;
};

}  // namespace unet
