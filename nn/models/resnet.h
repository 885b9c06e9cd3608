#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/models/architecture.h"

namespace unet {

class BasicBlock : public Module {
 public:
  struct Options {
    int64_t in_channels;
    int64_t out_channels;
    int64_t stride;
  };

  explicit BasicBlock(const Options& options);

  Tensor forward(const Tensor& x) const;

 private:
  Child<Conv> conv1_;
  Child<BatchNorm> bn1_;
  Child<Conv> conv2_;
  Child<BatchNorm> bn2_;
  std::optional<Child<Conv>> shortcut_conv_;
  std::optional<Child<BatchNorm>> shortcut_bn_;
};

/// torchvision's ResNet without its head, its children numbered as fastai numbers them.
class ResNet : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands;
  };

  /// The maps at 1/2, 1/4, 1/8, 1/16 and 1/32 of the input's resolution.
  static constexpr int kLevels = 5;
  using Features = std::array<Tensor, kLevels>;

  explicit ResNet(const Options& options);

  int64_t channels(int level) const { return channels_[level]; }

  Features forward(const Tensor& images) const;

 private:
  std::array<int64_t, kLevels> channels_{};
  Child<Conv> stem_conv_;
  Child<BatchNorm> stem_bn_;
  std::array<std::deque<Child<BasicBlock>>, kLevels - 1> stages_;
};

}  // namespace unet
