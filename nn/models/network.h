#pragma once

#include <memory>
#include <string_view>
#include "core/task.h"
#include "nn/layers/unet_blocks.h"
#include "nn/models/resnet.h"
#include "nn/models/savings.h"

namespace unet {

/// An encoder and what a task puts on it, with fastai's parameter names, for inputs of any size.
class Network : public Module {
 public:
  struct Options {
    Architecture architecture;
    int64_t bands = 3;
    int64_t outputs = 2;
    Task task = Task::kSegment;
    DecoderOptions decoder;
    bool adds_input = false;  ///< It has only the difference to learn, and starts with none.
  };

  static std::unique_ptr<Network> make(const Options& options);
  virtual ~Network() = default;

  /// Of normalised images. Training a network with dropout needs `seeds`: I64 [N].
  virtual Tensor forward(const Tensor& images, const Tensor& seeds) const = 0;
  Tensor forward(const Tensor& images) const { return forward(images, {}); }

  /// Its passes take those that concern it: the strips and the recomputed parts.
  void set_savings(const Savings& savings) { savings_ = savings; }
  const Savings& savings() const { return savings_; }

  const ResNet& encoder() const { return encoder_; }
  /// The prefixes of the encoder's and the last layer's parameters.
  std::string encoder_prefix() const { return encoder_name_ + '.'; }
  virtual std::string_view head_prefix() const = 0;

 protected:
  Network(const std::string& encoder_name, const Options& options)
      : encoder_name_(encoder_name),
        encoder_(*this, encoder_name, {options.architecture, options.bands}) {}

  bool recomputes(Recomputed part) const { return savings_.recomputed.has(part); }
  ResNet::Features encode(const Tensor& images) const {
    return encoder_(images, recomputes(Recomputed::kEncoder));
  }
  int64_t deepest() const { return encoder_.channels(ResNet::kLevels - 1); }

 private:
  std::string encoder_name_;
  Child<ResNet> encoder_;
  Savings savings_;
};

}  // namespace unet
