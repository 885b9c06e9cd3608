#pragma once

#include "nn/models/network.h"

namespace unet {

/// The network of fastai's `vision_learner`. Its logits are [N, 1, 1, classes].
class Classifier final : public Network {
 public:
  explicit Classifier(const Options& options);

  Tensor forward(const Tensor& images) const override { return forward_with(images, {}); }
  Tensor forward_with(const Tensor& images, const Tensor& seeds) const override;
  ModelTraits traits() const override;

 private:
  const Encoder& encoder_;
  Child<BatchNorm> pooled_bn_;
  Child<Conv> hidden_;
  Child<BatchNorm> hidden_bn_;
  Child<Conv> head_;
};

}  // namespace unet
