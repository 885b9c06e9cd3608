#pragma once

#include <optional>

#include "kernels/window.h"
#include "nn/layers/foldable.h"

namespace unet {

/// A convolution with a filter for each channel, padded as Conv is by default.
class DepthwiseConv : public Foldable {
 public:
  struct Options {
    int64_t channels;
    int64_t size = 3;
    int64_t stride = 1;
    Init weight = Init::kaiming(size * size);
    std::optional<Init> bias = Init::constant(0);
  };

  explicit DepthwiseConv(const Options& options);

  Tensor forward(const Tensor& x, bool with_silu = false) const;

  void fold_weights() const override;

 private:
  kernels::Window window_;
  Parameter weight_, bias_;
};

}  // namespace unet
