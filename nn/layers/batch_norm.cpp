#include "nn/layers/batch_norm.h"

#include <cmath>

#include "kernels/batch_norm.h"

namespace unet {

BatchNorm::Affine BatchNorm::affine() const {
  Affine affine{weight_.read(), bias_.read()};
  const std::vector<float> mean = mean_.read();
  const std::vector<float> variance = variance_.read();
  for (size_t c = 0; c < mean.size(); ++c) {
    affine.factor[c] =
        static_cast<float>(affine.factor[c] / std::sqrt(variance[c] + kernels::kBatchNormEpsilon));
    affine.shift[c] -= mean[c] * affine.factor[c];
  }
  return affine;
}

}  // namespace unet
