#pragma once

#include <deque>
#include <optional>

#include "nn/models/nnunet/layers.h"

namespace unet::nnunet {

/// A part of an encoder, which is recomputed as a whole.
class Block : public Module {
 public:
  virtual Tensor forward(Tensor x) const = 0;
};

/// ConvNorms in a row, of which the first has the stride and changes the channels.
class ConvStack : public Block {
 public:
  struct Options {
    LayerOptions first;
    int64_t depth;
  };

  explicit ConvStack(const Options& options);
  Tensor forward(Tensor x) const override;

 private:
  std::deque<Child<ConvNorm>> convs_;
};

/// ResNet-D's basic block. Its shortcut averages where there is a stride, and projects where the
/// channels change.
class ResidualBlock : public Block {
 public:
  explicit ResidualBlock(const LayerOptions& options);
  Tensor forward(Tensor x) const override;

 private:
  bool pools() const { return voxels_in(window_.stride) > 1; }

  Window3d window_;
  Child<ConvNorm> conv1_, conv2_;
  std::optional<Child<ConvNorm>> projection_;
};

/// Of the layers that follow one in its stage: they keep its result's size and channels.
LayerOptions following(LayerOptions layer);

}  // namespace unet::nnunet
