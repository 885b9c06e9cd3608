#pragma once

#include <optional>
#include "core/named.h"
#include "nn/layers/foldable.h"
#include "nn/ops/conv.h"

namespace unet {

/// What keeps a convolution's output in scale.
enum class Norm : uint8_t { kNone, kBatch, kWeight, kSpectral };

template <>
inline constexpr std::array kNames<Norm>{"none", "batch", "weight", "spectral"};

/// A convolution. By default it is padded to keep the size, or to divide it by the stride, rounding
/// up.
class Conv : public Foldable {
 public:
  struct Options {
    int64_t in_channels;
    int64_t out_channels;
    int64_t size = 3;
    int64_t stride = 1;
    Init weight = Init::kaiming(in_channels * size * size);
    std::optional<Init> bias = Init::constant(0);
    Norm norm = Norm::kNone;  ///< A batch norm is a layer of its own.
    int axes = 2;             ///< That files give the window: 1 for PyTorch's Conv1d, 0 for Linear.
    int64_t padding = size / 2;
  };

  explicit Conv(const Options& options);

  Tensor forward(const Tensor& x, const Finish& finish = {}) const;
  /// For a caller whose next kernel can add bias() on the way.
  Tensor forward_without_bias(const Tensor& x) const { return apply(x, {}, {}); }
  /// activate(forward(x)).
  Tensor forward_activated(const Tensor& x, Activation activation) const;
  /// forward() of x doubled and joined with `skip`, as in resize_conv2d().
  Tensor forward_resized(const Tensor& x, const Tensor& skip, bool relu) const;

  /// Puts its own norm, and the one that follows, into the filter and a bias.
  void fold_weights() const override;

  const Window& window() const { return window_; }
  const Parameter& weight() const { return weight_; }
  /// It has no value if there is none.
  const Parameter& bias() const { return folded_bias() != nullptr ? *folded_bias() : bias_; }
  /// For a caller that convolves by itself.
  ConvOperands operands(const Tensor& bias) const {
    return {weight_.dims[0], window_, filter(), bias};
  }

 private:
  Tensor filter() const;
  Tensor apply(const Tensor& x, const Tensor& bias, const Finish& finish) const;

  Window window_;
  Norm norm_;
  Parameter weight_, bias_, gain_, u_, v_;
};

}  // namespace unet
