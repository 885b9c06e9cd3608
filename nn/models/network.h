#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include "core/image/task.h"
#include "nn/models/encoders/resnet.h"
#include "nn/models/memory_strategy.h"
#include "nn/models/unet/blocks.h"

namespace unet {

class Network;

/// A network that a program defines for itself.
struct OwnNetwork {
  std::string name;  ///< Its files have this for their architecture.
  std::function<std::unique_ptr<Network>(int64_t bands, int64_t outputs)> make;
};

/// From images of any size to logits.
class Network : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands = 3;
    int64_t outputs = 2;
    Task task = Task::kSegment;
    DecoderOptions decoder;
    bool adds_input = false;  ///< It has only the difference to learn, and starts with none.
    std::shared_ptr<const OwnNetwork> own;
  };

  static std::unique_ptr<Network> make(const Options& options);

  /// Of normalised images.
  virtual Tensor forward(const Tensor& images) const = 0;
  /// For training a network with dropout. seeds: I64 [N].
  virtual Tensor forward_with(const Tensor& images, const Tensor& /*seeds*/) const {
    return forward(images);
  }

  /// Its passes take those that concern it: the strips and the recomputed parts.
  void set_memory_strategy(const MemoryStrategy& strategy) { strategy_ = strategy; }
  const MemoryStrategy& strategy() const { return strategy_; }

 private:
  MemoryStrategy strategy_;
};

/// An encoder and what a task puts on it, with fastai's parameter names.
class FastaiNetwork : public Network {
 public:
  const ResNet& encoder() const { return encoder_; }
  /// The prefixes of the encoder's and the last layer's parameters.
  std::string encoder_prefix() const { return encoder_name_ + '.'; }
  virtual std::string_view head_prefix() const = 0;

 protected:
  FastaiNetwork(const std::string& encoder_name, const Options& options)
      : encoder_name_(encoder_name),
        encoder_(*this, encoder_name, {options.architecture, options.bands}) {}

  bool recomputes(Recomputed part) const { return strategy().recomputed.has(part); }
  ResNet::Features encode(const Tensor& images) const {
    return encoder_(images, recomputes(Recomputed::kEncoder));
  }
  int64_t deepest() const { return encoder_.channels(ResNet::kLevels - 1); }

 private:
  std::string encoder_name_;
  Child<ResNet> encoder_;
};

}  // namespace unet
