#pragma once

#include <vector>

#include "core/tensor.h"

namespace unet {

/// The network gets (level − mean) / deviation in each band, with levels from 0 to 1.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;

  static Normalization imagenet() { return {{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}; }

  int64_t bands() const { return std::ssize(mean); }

  /// fp32 [2, bands], the means above the deviations.
  Tensor on(Context& context) const {
    std::vector<float> stored = mean;
    stored.resize(padded(bands()));
    stored.insert(stored.end(), deviation.begin(), deviation.end());
    stored.resize(2 * padded(bands()));
    Tensor tensor = Tensor::empty(context, Shape::matrix(2, bands()), DType::kF32);
    tensor.write(stored);
    return tensor;
  }

  bool operator==(const Normalization&) const = default;
};

}  // namespace unet
