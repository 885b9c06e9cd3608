#pragma once

#include <cstdint>

#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/ops/concat.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/resize_nearest.h"

namespace unet {

// The decoder's parts. Numbers in their names are positions in fastai's nn.Sequential.

/// fastai's batch norms start with this bias; torchvision's, in the encoder, with zero.
inline constexpr double kDecoderNormBias = 1e-3;

/// A convolution with a bias, and by default a ReLU.
class ConvLayer : public Module {
 public:
  using Options = Conv::Options;

  explicit ConvLayer(const Options& options) : conv_(*this, "0", options) {}

  Tensor forward(const Tensor& x, const Finish& finish = {.relu = true}) const {
    return conv_(x, finish);
  }

 private:
  Child<Conv> conv_;
};

/// Doubles the resolution. The four channels that make up a 2×2 square start alike (ICNR), so that
/// it begins as nearest-neighbour upsampling, with no checkerboard.
class ShuffleUpsample : public Module {
 public:
  struct Options {
    int64_t in_channels;
    int64_t out_channels;
  };

  explicit ShuffleUpsample(const Options& options)
      : conv_(*this, "0",
              {.in_channels = options.in_channels,
               .out_channels = 4 * options.out_channels,
               .size = 1,
               .weight = Init::kaiming(options.in_channels, 4)}) {}

  Tensor forward(const Tensor& x) const { return pixel_shuffle(conv_(x)); }

 private:
  Child<ConvLayer> conv_;
};

/// One decoder level: doubles the resolution, joins the encoder's skip, and mixes the two.
class UnetBlock : public Module {
 public:
  struct Options {
    int64_t deep_channels;
    int64_t skip_channels;
    int64_t out_channels;
  };

  explicit UnetBlock(const Options& options)
      : shuf_(*this, "shuf", {options.deep_channels, options.deep_channels / 2}),
        bn_(*this, "bn", {options.skip_channels, kDecoderNormBias}),
        conv1_(*this, "conv1",
               {options.deep_channels / 2 + options.skip_channels, options.out_channels}),
        conv2_(*this, "conv2", {options.out_channels, options.out_channels}) {}

  Tensor forward(const Tensor& deep, const Tensor& skip) const {
    // An odd-sized skip is one pixel short of the doubled input; otherwise this resize is free.
    Tensor x = resize_nearest(shuf_(deep), skip.extent());
    // fastai's ReLU follows the join, but the upsampled half has been through one already.
    x = concat(x, bn_(skip, Finish{.relu = true}));
    x = conv1_(x);
    return conv2_(x);
  }

 private:
  Child<ShuffleUpsample> shuf_;
  Child<BatchNorm> bn_;
  Child<ConvLayer> conv1_, conv2_;
};

/// Two convolutions around a shortcut, with no norm.
class ResBlock : public Module {
 public:
  struct Options {
    int64_t channels;
  };

  explicit ResBlock(const Options& options)
      : first_(*this, "convpath.0", {options.channels, options.channels}),
        second_(*this, "convpath.1", {options.channels, options.channels}) {}

  Tensor forward(const Tensor& x) const {
    return second_(first_(x), Finish{.residual = x, .relu = true});
  }

 private:
  Child<ConvLayer> first_, second_;
};

}  // namespace unet
