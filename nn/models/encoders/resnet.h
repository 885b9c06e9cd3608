#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>
#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/models/encoders/architecture.h"

namespace unet {

/// torchvision's ResNet or fastai's xresnet, without its head, its children numbered as fastai
/// numbers them.
class ResNet : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands;
  };

  /// The maps at 1/2, 1/4, 1/8, 1/16 and 1/32 of the input's resolution.
  static constexpr int kLevels = 5;
  using Features = std::array<Tensor, kLevels>;

  /// What fastai calls a layer, and what the hub's files do: torchvision's ResNets and timm's "d"
  /// ones.
  struct Name {
    std::string own;
    std::string on_hub;
  };

  /// A convolution and its batch norm.
  struct Unit {
    Unit(ResNet& parent, const std::array<Name, 2>& names, const Conv::Options& options,
         double gamma_init);
    Tensor operator()(const Tensor& x, const Finish& finish) const { return conv(x, finish); }

    Child<Conv> conv;
    Child<BatchNorm> bn;
  };

  struct Block {
    std::vector<const Unit*> path;
    const Unit* shortcut = nullptr;
    bool halves_shortcut = false;

    Tensor operator()(const Tensor& x) const;
  };

  explicit ResNet(const Options& options);

  int64_t channels(int level) const { return channels_[level]; }
  /// Of every layer with parameters. The first reads the images' bands.
  const std::vector<Name>& names() const { return names_; }

  const std::vector<const Unit*>& stem() const { return stem_; }
  const std::array<std::vector<Block>, kLevels - 1>& stages() const { return stages_; }

  Features forward(const Tensor& images, bool recomputed = false) const;

 private:
  /// In, out, size and stride.
  using Filter = std::array<int64_t, 4>;

  const Unit* add_unit(const std::array<Name, 2>& names, const Filter& filter, int group,
                       double gamma_init = 1);
  /// From the map of the level above, or from the images.
  Tensor run_level(int level, Tensor x) const;

  void add_stem(int64_t bands);
  void add_block(int stage, int index);

  Architecture architecture_;
  std::array<int64_t, kLevels> channels_{};
  std::vector<Name> names_;
  std::deque<Unit> units_;
  std::vector<const Unit*> stem_;
  std::array<std::vector<Block>, kLevels - 1> stages_;
};

}  // namespace unet
