#pragma once

#include <string>
#include <vector>

#include "nn/models/network.h"

namespace unet {

/// The mean of the logits of several networks of one kind, as nnU-Net averages its folds. It is for
/// inference.
class Ensemble final : public Network {
 public:
  explicit Ensemble(Options options);

  /// It goes before the names of a member's parameters, with a dot.
  static std::string member_name(int64_t index) { return "fold_" + std::to_string(index); }

  Tensor forward(const Tensor& images) const override;
  ModelTraits traits() const override;

 private:
  std::vector<Network*> members_;
};

}  // namespace unet
