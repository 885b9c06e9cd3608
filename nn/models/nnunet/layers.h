// nnU-Net's layers. They start as its own do, and all of their parameters decay.
#pragma once

#include "nn/layers/module.h"
#include "nn/ops/volume/conv3d.h"
#include "nn/ops/volume/instance_norm.h"

namespace unet::nnunet {

struct LayerOptions {
  int64_t in_channels;
  int64_t out_channels;
  Window3d window;
  bool is_2d = false;  ///< Files give its filter no depth axis.
  bool bias = true;
};

class Conv3d : public Module {
 public:
  using Options = LayerOptions;

  explicit Conv3d(const Options& options);

  Tensor forward(const Tensor& x) const;
  Tensor forward_without_bias(const Tensor& x) const;

 private:
  Window3d window_;
  Parameter weight_, bias_;
};

/// Its kernel is as large as the window's stride.
class ConvTranspose3d : public Module {
 public:
  using Options = LayerOptions;

  explicit ConvTranspose3d(const Options& options);

  /// Its result, and then the skip's channels.
  Tensor forward(const Tensor& x, const Tensor& skip) const;

 private:
  Window3d window_;
  Parameter weight_, bias_;
};

/// A convolution, an instance norm and a leaky ReLU.
class ConvNorm : public Module {
 public:
  struct Options {
    LayerOptions conv;
    bool leaky_relu = true;
    double gamma_init = 1;
  };

  explicit ConvNorm(const Options& options);

  /// The residual is added before the ReLU.
  Tensor forward(Tensor x, const Tensor& residual = {}) const;

 private:
  bool leaky_relu_;
  Child<Conv3d> conv_;
  Parameter gamma_, beta_;
};

}  // namespace unet::nnunet
