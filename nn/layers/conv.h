#pragma once

#include <optional>
#include "core/named.h"
#include "nn/layers/batch_norm.h"
#include "nn/layers/module.h"
#include "nn/ops/conv.h"

namespace unet {

/// What keeps a convolution's output in scale.
enum class Norm : uint8_t { kNone, kBatch, kWeight, kSpectral };

template <>
inline constexpr std::array kNames<Norm>{"none", "batch", "weight", "spectral"};

/// A convolution. By default it is padded to keep the size, or to divide it by the stride, rounding
/// up.
class Conv : public Module {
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

  /// Makes a batch norm part of its forward pass, so that it can be folded. It must have no bias.
  void follow_with(const BatchNorm& norm) { follower_ = &norm; }

  Tensor forward(const Tensor& x, const Finish& finish = {}) const;
  /// For a caller whose next kernel can add bias() on the way.
  Tensor forward_without_bias(const Tensor& x) const { return apply(x, {}, {}); }

  /// Puts its own norm, and the one that follows, into the filter and a bias.
  void fold_weights() const override;
  void use_folded_weights() override { folded_ = true; }

  const Window& window() const { return window_; }
  const Parameter& weight() const { return weight_; }
  /// It has no value if there is none.
  const Parameter& bias() const {
    return folded_ && follower_ != nullptr ? follower_->bias() : bias_;
  }

 private:
  Tensor filter() const;
  Tensor apply(const Tensor& x, const Tensor& bias, const Finish& finish) const;

  const BatchNorm* follower_ = nullptr;
  bool folded_ = false;
  Window window_;
  Norm norm_;
  Parameter weight_, bias_, gain_, u_, v_;
};

}  // namespace unet
