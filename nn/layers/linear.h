#pragma once

#include "nn/layers/module.h"

namespace unet {

/// PyTorch's, over the channels of each pixel or time step.
class Linear : public Module {
 public:
  struct Options {
    int64_t in_features;
    int64_t out_features;
    bool bias = true;
  };

  explicit Linear(const Options& options);

  Tensor forward(const Tensor& x) const;

 private:
  Parameter weight_, bias_;
};

}  // namespace unet
