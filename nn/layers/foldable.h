#pragma once

#include <vector>

#include "nn/layers/batch_norm.h"
#include "nn/layers/module.h"

namespace unet {

/// A linear layer that a batch norm may follow. For inference, the norm is folded into its weights.
class Foldable : public Module {
 public:
  /// Makes the norm part of its forward pass. The layer must have no bias.
  void follow_with(const BatchNorm& norm) { follower_ = &norm; }
  void use_folded_weights() override { folded_ = true; }

 protected:
  bool folded() const { return folded_; }
  /// The norm's bias once that is folded, and null until then.
  const Parameter* folded_bias() const {
    return folded_ && follower_ != nullptr ? &follower_->bias() : nullptr;
  }

  /// Null if there is none, or it has been folded.
  const BatchNorm* separate_norm() const { return folded_ ? nullptr : follower_; }

  /// Puts the norm's shift into its bias, and returns its factors, by which the caller must scale
  /// each output channel's weights. There are none without a norm.
  std::vector<float> fold_norm() const {
    if (follower_ == nullptr) return {};
    const BatchNorm::Affine affine = follower_->affine();
    follower_->bias().value.write(follower_->bias().to_stored(affine.shift));
    return affine.factor;
  }

 private:
  const BatchNorm* follower_ = nullptr;
  bool folded_ = false;
};

}  // namespace unet
