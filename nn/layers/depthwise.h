#pragma once

#include <optional>

#include "kernels/window.h"
#include "nn/layers/batch_norm.h"
#include "nn/layers/module.h"

namespace unet {

/// A convolution with a filter for each channel, padded as Conv is by default.
class DepthwiseConv : public Module {
 public:
  struct Options {
    int64_t channels;
    int64_t size = 3;
    int64_t stride = 1;
    Init weight = Init::kaiming(size * size);
    std::optional<Init> bias = Init::constant(0);
  };

  explicit DepthwiseConv(const Options& options);

  /// As Conv's.
  void follow_with(const BatchNorm& norm) { follower_ = &norm; }

  Tensor forward(const Tensor& x) const;

  void fold_weights() const override;
  void use_folded_weights() override { folded_ = true; }

 private:
  const BatchNorm* follower_ = nullptr;
  bool folded_ = false;
  kernels::Window window_;
  Parameter weight_, bias_;
};

}  // namespace unet
