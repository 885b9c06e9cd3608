#pragma once

#include <optional>
#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/models/decoder_options.h"
#include "nn/ops/join.h"

namespace unet {

// The decoder's parts. Numbers in their names are positions in fastai's nn.Sequential.

/// fastai's batch norms start with this bias; the encoders', with zero.
inline constexpr double kDecoderNormBias = 1e-3;

/// A convolution with its norm, and by default a ReLU.
class ConvLayer : public Module {
 public:
  struct Options {
    Conv::Options conv;
    double gamma_init = 1;  ///< Of a batch norm.
  };

  explicit ConvLayer(const Options& options);
  Tensor forward(const Tensor& x, const Finish& finish = {.relu = true}) const {
    return conv_(x, finish);
  }
  const Conv& conv() const { return conv_; }

 private:
  Child<Conv> conv_;
  std::optional<Child<BatchNorm>> bn_;
};

/// A 3×3 one. fastai draws its weights from a uniform distribution, and then once more from a
/// normal one, which under a weight norm is lost.
ConvLayer::Options decoder_conv(int64_t in, int64_t out, Norm norm);

/// Doubles the resolution. The four channels that make up a 2×2 square start alike (ICNR), so that
/// it begins as nearest-neighbour upsampling, with no checkerboard.
class ShuffleUpsample : public Module {
 public:
  struct Options {
    int64_t in_channels;
    int64_t out_channels;
    Norm norm = Norm::kNone;
    bool blur = false;
  };

  explicit ShuffleUpsample(const Options& options);
  /// Only the convolution. The rest is for join() or upsample() to do.
  Upsampled forward(const Tensor& x) const {
    return {conv_.conv().forward_without_bias(x), conv_.conv().bias().operand, blur_};
  }

 private:
  Child<ConvLayer> conv_;
  bool blur_;
};

/// Lets every pixel draw on every other. It starts as the identity.
class SelfAttention : public Module {
 public:
  struct Options {
    int64_t channels;
  };

  explicit SelfAttention(const Options& options);
  Tensor forward(const Tensor& x) const;

 private:
  Child<Conv> query_, key_, value_;
  Parameter gamma_;
};

/// One decoder level: doubles the resolution, joins the encoder's skip, and mixes the two.
class UnetBlock : public Module {
 public:
  struct Options {
    int64_t deep_channels;
    int64_t skip_channels;
    int64_t out_channels;
    DecoderOptions decoder;
  };

  explicit UnetBlock(const Options& options);
  Tensor forward(const Tensor& deep, const Tensor& skip) const { return mix(join(deep, skip)); }
  Tensor join(const Tensor& deep, const Tensor& skip) const;
  Tensor mix(Tensor x) const;

 private:
  Child<ShuffleUpsample> shuf_;
  Child<BatchNorm> bn_;
  Child<ConvLayer> conv1_, conv2_;
  std::optional<Child<SelfAttention>> attention_;
};

/// Two convolutions around a shortcut.
class ResBlock : public Module {
 public:
  struct Options {
    int64_t channels;
    Norm norm = Norm::kNone;
  };

  explicit ResBlock(const Options& options);
  /// See Finish::defers_gradient.
  Tensor forward(const Tensor& x, bool defers_gradient = false) const {
    return second_(first_(x), Finish{x, true, defers_gradient});
  }
  const Tensor& last_bias() const { return second_.conv().bias().operand; }

 private:
  Child<ConvLayer> first_, second_;
};

}  // namespace unet
