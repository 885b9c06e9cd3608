#pragma once

#include <array>
#include <deque>
#include <vector>
#include "nn/layers/conv.h"

namespace unet {

/// The convolutions of torchvision's VGG-16 with batch norm, for evaluation only: each norm is
/// folded into the convolution before it.
class Vgg16 : public Module {
 public:
  /// Positions in torchvision's `features`. Each one's norm is at the next.
  static constexpr std::array<int, 13> kPositions{0, 3, 7, 10, 14, 17, 20, 24, 27, 30, 34, 37, 40};
  /// It halves an image four times.
  static constexpr int64_t kMinSide = 16;
  using Features = std::array<Tensor, 3>;

  explicit Vgg16(int64_t bands, bool recomputed = false);

  /// What the ReLUs at 22, 32 and 42 give: the last maps at 1/4, 1/8 and 1/16 of the resolution.
  Features forward(const Tensor& images) const;

 private:
  bool recomputed_;
  std::array<std::deque<Child<Conv>>, 5> stages_;
};

}  // namespace unet
