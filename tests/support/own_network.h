#pragma once

#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/models/network.h"

namespace unet::test {

/// A network as a program would define it: a chain of blocks, which may say what they allow.
class Chain final : public Network {
 public:
  static OwnNetwork with(const ModelTraits& traits) {
    return {"chain", [traits](int64_t bands, int64_t classes) {
              return std::make_unique<Chain>(bands, classes, traits);
            }};
  }

  Chain(int64_t bands, int64_t classes, ModelTraits traits)
      : traits_(std::move(traits)),
        in_(*this, "in", {bands, 16}),
        conv_(*this, "conv", {16, 16}),
        norm_(*this, "norm", {16}),
        head_(*this, "head", {16, classes}) {}

  ModelTraits traits() const override { return traits_; }

  Tensor forward(const Tensor& images) const override {
    const auto block = [this](const Tensor& x) {
      return conv_(norm_(conv_(x), Finish{.relu = true}));
    };
    Tensor x = in_(images);
    for (int i = 0; i < 4; ++i) x = recomputable(Recomputed::kEncoder, block, std::move(x));
    return head_(x);
  }

 private:
  ModelTraits traits_;
  Child<Conv> in_, conv_;
  Child<BatchNorm> norm_;
  Child<Conv> head_;
};

}  // namespace unet::test
